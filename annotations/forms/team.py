from collections.abc import Sequence
from typing import Any

from django import forms

from annotations.models import Guideline, ReviewSettings, Visibility
from annotations.services.review.masking import ColumnMask
from linkage.forms.multiline import MultilineField
from linkage.models import Dataset


class ReviewSettingsForm(forms.ModelForm):
    class Meta:
        model = ReviewSettings
        fields = [
            "votes_per_pair",
            "consensus",
            "lease_minutes",
            "known_answer_every",
            "teaching_pairs",
            "retrain",
            "combine_pairs",
            "list_pairs",
            "imply_labels",
        ]


class VisibilityForm(forms.Form):
    """One choice per column. Fields are named by column index, because a column name may be any string."""

    data_version = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, datasets: Sequence[Dataset], mask: ColumnMask, data_version: str) -> None:
        super().__init__(data, initial={"data_version": data_version})
        self.columns = list(dict.fromkeys(column for dataset in datasets for column in dataset.columns))
        for index, column in enumerate(self.columns):
            self.fields[f"column_{index}"] = forms.ChoiceField(
                label=column, choices=Visibility, initial=mask.get_visibility(column), widget=forms.RadioSelect
            )

    def clean_data_version(self) -> str:
        if self.cleaned_data["data_version"] != self.initial["data_version"]:
            raise forms.ValidationError("The tables changed while this page was open. Reload it, then choose again.")
        return self.cleaned_data["data_version"]

    def get_visibility_by_column(self) -> dict[str, str]:
        return {column: self.cleaned_data[f"column_{index}"] for index, column in enumerate(self.columns)}


class GuidelineForm(forms.ModelForm):
    based_on = forms.IntegerField(widget=forms.HiddenInput, min_value=0)

    class Meta:
        model = Guideline
        fields = ["text"]
        field_classes = {"text": MultilineField}
        labels = {"text": "Guidelines"}
        help_texts = {"text": "Plain text. Annotators see it beside every pair, and are told when it changes."}
        widgets = {"text": forms.Textarea({"rows": 12, "dir": "auto"})}


class CalibrationForm(forms.Form):
    size = forms.IntegerField(label="Pairs in the round", initial=20, min_value=1, max_value=200)
