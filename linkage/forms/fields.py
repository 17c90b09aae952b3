"""The Data page's table of fields: which columns of each source make a field, and of which type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from django import forms
from django.http import QueryDict

from linkage.engine.autoconfig.field_selection import make_names_unique
from linkage.engine.comparing.fields import Field
from linkage.engine.data.schema import FieldType, build_column_settings
from linkage.engine.errors import InputError
from linkage.forms.controls import MAX_INLINE_OPTIONS
from linkage.forms.field_references import update_field_references, update_rule_references
from linkage.models import Dataset, Project

TYPE_LABEL_OVERRIDES = {
    "person": "Person's full name",
    "name": "Name or short text",
    "text": "Long text",
    "email": "E-mail",
}
TYPE_LABELS = {
    field_type: TYPE_LABEL_OVERRIDES.get(field_type, field_type.replace("_", " ").capitalize())
    for field_type in get_args(FieldType)
}
# The value of an option is one of these prefixes and a column name.
JOINED, ALTERNATIVE = "+", "|"
# Bounds the page for wide tables. Any row can be pointed at any column.
MAX_UNUSED_ROWS = 100


@dataclass(frozen=True)
class ColumnOptions:
    """The options of the selects for one source's columns, by value."""

    dataset: Dataset
    first: dict[str, str]
    further: dict[str, str]
    examples: dict[str, list[str]]

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> ColumnOptions:
        columns = dataset.compared_columns
        further = {JOINED + column: f"+ {column}" for column in columns}
        further |= {ALTERNATIVE + column: f"or {column}" for column in columns}
        examples = {statistics["column"]: statistics["examples"] for statistics in dataset.profile}
        return cls(dataset, {JOINED + column: column for column in columns}, further, examples)

    @property
    def is_deferred(self) -> bool:
        """Whether a select is rendered with only its selected option, and gets the others from a template."""
        return len(self.first) > MAX_INLINE_OPTIONS


class ColumnSelects(forms.SelectMultiple):
    """A select for each column of a field in one source, and a blank one that adds another."""

    template_name = "data/column_selects.html"

    def __init__(self, options: ColumnOptions, label: str) -> None:
        super().__init__()
        self.column_options, self.label = options, label

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        options, selected_values = self.column_options, list(value or [])
        selects = []
        for index, selected in enumerate([*selected_values, ""]):
            kind = "further" if index else "first"
            choices: dict[str, str] = getattr(options, kind)
            if options.is_deferred:
                choices = {selected: choices[selected]} if selected in choices else {}
            selects.append({"kind": kind, "selected": selected, "choices": choices})
        examples = options.examples.get(selected_values[0][1:], []) if selected_values else []
        return {"name": name, "label": self.label, "options": options, "selects": selects, "examples": examples}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        """Drop blank and repeated columns. The first column is always a joined one."""
        values_by_column: dict[str, str] = {}
        for value in filter(None, data.getlist(name)):
            values_by_column.setdefault(value[1:], value if values_by_column else JOINED + value[1:])
        return list(values_by_column.values())


class ColumnsField(forms.Field):
    def __init__(self, options: ColumnOptions, label: str) -> None:
        super().__init__(required=False, widget=ColumnSelects(options, label))
        self.allowed_values = options.further

    def validate(self, value: list[str]) -> None:
        if not all(item in self.allowed_values for item in value):
            raise forms.ValidationError("The table has no such column.")


class FieldForm(forms.Form):
    """One row: a field, or a column that no field reads."""

    name = forms.CharField(widget=forms.HiddenInput, strip=False)
    compared = forms.BooleanField(required=False)
    type = forms.ChoiceField(choices=TYPE_LABELS)

    def __init__(
        self, data: QueryDict | None, prefix: str, field: Field, is_compared: bool, all_options: list[ColumnOptions]
    ) -> None:
        super().__init__(data, prefix=prefix, initial={"name": field.name, "compared": is_compared, "type": field.type})
        self.field, self.is_compared = field, is_compared
        self.part_label = f"the {TYPE_LABELS[field.part].lower()} in it" if field.part != "whole" else ""
        self.fields["compared"].widget.attrs["aria-label"] = f"Compare {field.name}"
        self.fields["type"].widget.attrs["aria-label"] = f"Type of {field.name}"
        self.column_field_names = [f"columns_{options.dataset.side}" for options in all_options]
        for index, (name, options) in enumerate(zip(self.column_field_names, all_options, strict=True)):
            self.fields[name] = ColumnsField(options, f"{field.name} in {options.dataset.title}")
            alternatives = field.get_alternative_columns(index, options.dataset.compared_columns)
            self.initial[name] = [JOINED + column for column in field.get_source_columns(index)]
            self.initial[name] += [ALTERNATIVE + column for column in alternatives]

    @property
    def column_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.column_field_names]

    def get_edited_field(self, min_source_count: int) -> Field:
        """`min_source_count` is the number of sources that must have the field for any pair to be compared by it."""
        selections = [self.cleaned_data[name] for name in self.column_field_names]
        if sum(map(bool, selections)) < min_source_count:
            tables = "both tables" if min_source_count > 1 else "at least one table"
            raise InputError(f"Choose a column for “{self.field.name}” in {tables}, or untick it.")
        changes: dict[str, Any] = {}
        if "type" in self.changed_data:
            changes |= {"type": self.cleaned_data["type"], "comparator": None, "levels": []}
        if not self.is_compared or set(self.column_field_names) & set(self.changed_data):
            changes |= build_column_settings([_filter_columns(values, JOINED) for values in selections])
            alternatives = (column for values in selections for column in _filter_columns(values, ALTERNATIVE))
            changes["alternative_columns"] = list(dict.fromkeys(alternatives))
        return self.field.model_copy(update=changes)


class FieldsForm:
    """A row for each field of `preview`, and for each column that those fields do not read.

    If inference failed, or a saved field reads a column that is gone, the preview has no fields. The rows are then
    the saved fields that can still be read, and the other columns.
    """

    def __init__(
        self, project: Project, datasets: list[Dataset], preview: dict[str, Any], data: QueryDict | None = None
    ) -> None:
        self.project, self.is_bound = project, data is not None
        self.has_preview_fields = "proposed" in preview
        fields = [Field.model_validate(field) for field in preview.get("proposed", project.config).get("fields", [])]
        if not self.has_preview_fields:
            fields = [field for field in fields if _has_columns(datasets, field)]
        self.column_options = list(map(ColumnOptions.from_dataset, datasets))
        all_fields = make_names_unique(fields + _build_unused_fields(datasets, fields, preview["types"]))
        self.rows = [
            FieldForm(data, f"field{index}", field, index < len(fields), self.column_options)
            for index, field in enumerate(all_fields)
        ]
        self.sorted_rows = sorted(
            self.rows, key=lambda row: (not row.is_compared, _locate_field(datasets, row.field), bool(row.part_label))
        )

    def is_stale(self) -> bool:
        """Whether the posted rows are not those of the current preview and datasets."""
        return not all(row.is_valid() and "name" not in row.changed_data for row in self.rows)

    def get_changes(self) -> dict[str, Any]:
        """Return the settings to save: none if the preview's fields were not edited. The form must not be stale."""
        if self.has_preview_fields and not any(row.has_changed() for row in self.rows):
            return {}
        min_source_count = 2 if self.project.kind == Project.Kind.LINK else 1
        fields = [row.get_edited_field(min_source_count) for row in self.rows if row.cleaned_data["compared"]]
        if not fields:
            raise InputError("Tick at least one field to compare.")
        for index, options in enumerate(self.column_options):
            if not any(field.get_source_columns(index) for field in fields):
                raise InputError(f"Choose a column of {options.dataset.title} in at least one ticked row.")
        return {
            "fields": update_field_references([field.model_dump(mode="json") for field in fields], {}),
            "searching": update_rule_references(self.project.config, [field.name for field in fields], {}),
        }


def _filter_columns(values: Sequence[str], prefix: str) -> list[str]:
    return [value.removeprefix(prefix) for value in values if value.startswith(prefix)]


def _build_unused_fields(datasets: list[Dataset], fields: list[Field], types: dict[str, FieldType]) -> list[Field]:
    """Return a field for each header of the columns that none of `fields` reads."""
    source_columns_by_name: dict[str, list[list[str]]] = {}
    for index, dataset in enumerate(datasets):
        columns = dataset.compared_columns
        used_columns = {column for field in fields for column in field.get_all_columns(index, columns)}
        for column in columns:
            if column not in used_columns:
                source_columns_by_name.setdefault(column, [[] for _ in datasets])[index].append(column)
    return [
        Field(name=name, source_columns=source_columns, type=types.get(name, "name"))
        for name, source_columns in list(source_columns_by_name.items())[:MAX_UNUSED_ROWS]
    ]


def _locate_field(datasets: list[Dataset], field: Field) -> tuple[int, int]:
    """Return the source index and the column index of the field's first column."""
    return next(
        (index, dataset.columns.index(columns[0]))
        for index, dataset in enumerate(datasets)
        if (columns := field.get_source_columns(index))
    )


def _has_columns(datasets: list[Dataset], field: Field) -> bool:
    source_columns = list(map(field.get_source_columns, range(len(datasets))))
    members = zip(source_columns, datasets, strict=True)
    return any(source_columns) and all(set(columns) <= set(dataset.compared_columns) for columns, dataset in members)
