from collections.abc import Sequence
from typing import Any

from django import forms

from annotations.services.results.entities import CurrentResult
from linkage.engine.errors import InputError
from linkage.engine.io.writers.xlsx import MAX_CELL_LENGTH

MAX_INPUT_LENGTH = 2000


class RecordIndicesField(forms.TypedMultipleChoiceField):
    """The services check that the indices are those of the entity's members."""

    def valid_value(self, value: Any) -> bool:
        return True


class EditForm(forms.Form):
    """Records are named by index, which is valid only for the `data_version` that the page displayed."""

    data_version = forms.CharField()
    records = RecordIndicesField(coerce=int, required=False)
    other = forms.IntegerField(min_value=0, max_value=2**62, required=False)
    column = forms.CharField(required=False, strip=False)
    value = forms.CharField(required=False, max_length=MAX_CELL_LENGTH)

    def get_valid_data(self, result: CurrentResult) -> dict[str, Any]:
        if not self.is_valid():
            raise InputError("That edit could not be read, so nothing was changed. Try it again.")
        if self.cleaned_data["data_version"] != result.data_version:
            raise InputError("The data has changed since you opened the page, so nothing was changed. Look again.")
        return self.cleaned_data


class LookupForm(forms.Form):
    def __init__(self, data: Any, columns: Sequence[str]) -> None:
        super().__init__(data)
        self.columns = columns
        for index, column in enumerate(columns):
            widget = forms.TextInput({"dir": "auto", "autocomplete": "off", "autofocus": index == 0})
            self.fields[f"c{index}"] = forms.CharField(
                label=column, required=False, max_length=MAX_INPUT_LENGTH, widget=widget
            )

    def get_query(self) -> dict[str, str]:
        return {column: self.cleaned_data[f"c{index}"] for index, column in enumerate(self.columns)}
