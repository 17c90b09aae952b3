"""The form of one layer of the Configure page."""

from typing import Any

from django.http import QueryDict

from linkage.engine.autoconfig.field_selection import select_comparison_fields
from linkage.engine.config import Config, Field
from linkage.engine.errors import InputError
from linkage.forms import field_references
from linkage.forms.controls import Control, SettingsForm
from linkage.forms.settings import dump_settings, get_item_paths
from linkage.models import Dataset, Project
from linkage.services.datasets import records
from linkage.services.runs.configurations import get_effective_config

SETTINGS_BY_LAYER = {
    "comparing": ("fields",),
    "searching": ("searching", "pair_budget"),
    "deciding": ("model", "cut", "review", "seed"),
}


class LayerForm(SettingsForm[Config]):
    """Until it is saved, the form refers to fields by their saved names. Each field posts its own as `saved_name`."""

    def __init__(self, project: Project, datasets: list[Dataset], layer: str, data: QueryDict) -> None:
        initial = dump_settings(Config.model_validate(get_effective_config(project)))
        field_names = [field["name"] for field in initial["fields"]]
        super().__init__(Config, initial, data, SETTINGS_BY_LAYER[layer], _get_choices(field_names, datasets))
        self.project, self.datasets = project, datasets
        self.saved_names = field_names
        if "fields" in data:
            self.saved_names = [data.get(f"{path}.saved_name", "") for path in get_item_paths(data, "fields")]

    @property
    def root(self) -> Control:
        root = super().root
        if "fields" in self.editable:
            # A field that has just been added is last, and has no saved name.
            for control, saved_name in zip(root.children[0].children, self.saved_names, strict=False):
                control.saved_name = saved_name
        return root

    def get_changes(self) -> dict[str, Any] | None:
        """Return the settings to save, or fill `errors` and return None."""
        fields, renames = [dict(field) for field in self.values["fields"]], {}
        for saved_name, field in zip(self.saved_names, fields, strict=False):
            if saved_name and field.get("name", saved_name) != saved_name:
                renames[saved_name] = field["name"]
                # Without `columns` a field reads the column of its own name, which a rename must not change.
                if not field.get("source_columns"):
                    field["columns"] = field.get("columns") or [saved_name]
        config = self.validate({"fields": field_references.update_field_references(fields, renames)})
        if config is None:
            return None
        changes = config.model_dump(mode="json", include=set(self.editable))
        if "fields" in changes:
            try:
                changes["searching"] = self.update_rules(config.fields, renames)
            except InputError as error:
                self.errors[""] = str(error)
                return None
        return changes

    def update_rules(self, fields: list[Field], renames: dict[str, str]) -> list[dict[str, Any]]:
        """Return the saved blocking rules for `fields`, or for the inferred fields if `fields` is empty.

        Raises `InputError` if a rule uses another field.
        """
        config = Config.model_validate(self.project.config)
        if config.searching and not fields:
            sources = records.load_sources(self.datasets)
            fields = select_comparison_fields(sources, config.build_pair_space(sources.record_counts))
        return field_references.update_rule_references(self.project.config, [field.name for field in fields], renames)


def _get_choices(field_names: list[str], datasets: list[Dataset]) -> dict[str, list[str]]:
    """Return the allowed values of each setting that names a column or a field."""
    column_settings = ("columns", "columns_b")
    choices: dict[str, list[str]] = {setting: [] for setting in column_settings}
    choices |= zip(column_settings, (dataset.compared_columns for dataset in datasets), strict=False)
    if len(datasets) == 1:
        choices["source_columns"] = []
    if field_names:
        choices |= dict.fromkeys(field_references.RULE_REFERENCES + field_references.FIELD_REFERENCES, field_names)
    return choices
