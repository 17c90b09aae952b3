from typing import Any, cast

from django import forms

from annotations.models import GoldSet
from annotations.services.evaluation import audits
from linkage.engine.names.config import EntityType
from linkage.engine.names.languages import parse_language_code
from linkage.forms.data import UploadForm
from linkage.models import Project

ENTITY_TYPES = {entity_type.value: entity_type.label for entity_type in EntityType}


class LanguageField(forms.CharField):
    def __init__(self, label: str) -> None:
        widget = forms.TextInput({"placeholder": "Optional, such as eng", "autocapitalize": "none"})
        super().__init__(label=label, required=False, max_length=20, widget=widget)

    def clean(self, value: Any) -> str:
        code = parse_language_code(super().clean(value))
        if code is None:
            raise forms.ValidationError("That is an unknown language code. Use ISO 639-3, such as eng, or nothing.")
        return code


class AuditForm(forms.Form):
    size = forms.IntegerField(
        label="Pairs to label",
        min_value=audits.MIN_AUDIT_SIZE,
        max_value=audits.MAX_AUDIT_SIZE,
        initial=audits.DEFAULT_AUDIT_SIZE,
    )


class ExtensionForm(forms.Form):
    more = forms.IntegerField(label="More pairs", min_value=0, max_value=audits.MAX_AUDIT_SIZE)


class FreezeForm(forms.Form):
    name = forms.CharField(label="Name (optional)", max_length=120, required=False)


class LabelFileForm(UploadForm):
    held_out = forms.BooleanField(
        label="Keep these labels for measuring only",
        required=False,
        help_text="No run will learn from them or obey them.",
    )


class NamePairsForm(forms.Form):
    """Which columns of a gold set's records make a name. Unless two tables are linked, both names use the same."""

    columns_a = forms.MultipleChoiceField(label="Columns that make the name", widget=forms.CheckboxSelectMultiple)
    columns_b = forms.MultipleChoiceField(label="And in the second table", widget=forms.CheckboxSelectMultiple)
    entity_type = forms.ChoiceField(choices=ENTITY_TYPES)
    language_a = LanguageField("Language")
    language_b = LanguageField("Language of the second table")

    def __init__(self, gold_set: GoldSet, data: Any = None) -> None:
        super().__init__(data)
        for side, columns in gold_set.columns.items():
            field = self.fields[f"columns_{side}"]
            cast(forms.ChoiceField, field).choices = {column: column for column in columns}
            field.initial = [column for column in columns if "name" in column.casefold()] or columns[:1]
        if gold_set.project.kind != Project.Kind.LINK and gold_set.columns.get("a") == gold_set.columns.get("b"):
            del self.fields["columns_b"], self.fields["language_b"]

    def get_table_options(self) -> dict[str, Any]:
        """Return the keyword arguments of `build_name_pair_table`."""
        data = self.cleaned_data
        return {
            "entity_type": data["entity_type"],
            "columns": (data["columns_a"], data.get("columns_b", data["columns_a"])),
            "languages": (data["language_a"], data.get("language_b", data["language_a"])),
        }
