from typing import Any, cast

from django import forms
from django.contrib.auth.models import User

from annotations.forms.evaluation import ENTITY_TYPES, LanguageField
from annotations.models import GoldFile, MatchConfiguration
from annotations.services.studio import configurations
from linkage.engine.errors import InputError
from linkage.engine.names.gold import MAX_NAME_LENGTH
from linkage.forms.data import UploadForm
from linkage.models import Project, Role


def build_name_field(label: str) -> forms.CharField:
    widget = forms.TextInput({"dir": "auto", "autocomplete": "off", "spellcheck": "false"})
    return forms.CharField(label=label, max_length=MAX_NAME_LENGTH, required=False, widget=widget)


class StudioForm(forms.Form):
    """A form with a choice among the user's own match configurations."""

    configuration: forms.ModelChoiceField = forms.ModelChoiceField(
        None, required=False, empty_label=configurations.DEFAULT_NAME
    )

    def __init__(self, user: User, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.user = user
        cast(forms.ModelChoiceField, self.fields["configuration"]).queryset = MatchConfiguration.objects.filter(
            owner=user
        )

    def get_valid_data(self) -> dict[str, Any]:
        if not self.is_valid():
            raise InputError(" ".join(f"{field.label}: {field.errors[0]}" for field in self if field.errors))
        return self.cleaned_data

    def get_configuration(self) -> MatchConfiguration:
        """Return the selected configuration, with the form's threshold if one was given."""
        configuration = self.get_valid_data()["configuration"] or configurations.build_default_configuration(self.user)
        if self.cleaned_data.get("threshold") is not None:
            configuration.settings = configuration.settings | {"threshold": self.cleaned_data["threshold"]}
        return configuration


class GoldUploadForm(StudioForm, UploadForm):
    field_order = ["file"]


class TuneForm(StudioForm):
    gold_file: forms.ModelChoiceField = forms.ModelChoiceField(None, empty_label=None)

    def __init__(self, user: User, *arguments: Any, **options: Any) -> None:
        super().__init__(user, *arguments, **options)
        self.gold_files = GoldFile.objects.filter(owner=user, result__labelled__gt=0)
        cast(forms.ModelChoiceField, self.fields["gold_file"]).queryset = self.gold_files


class SendForm(forms.Form):
    project: forms.ModelChoiceField = forms.ModelChoiceField(None, empty_label=None)

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.projects = Project.objects.filter(memberships__user=user, memberships__role=Role.ADMIN).order_by("name")
        cast(forms.ModelChoiceField, self.fields["project"]).queryset = self.projects


class RequirementForm(forms.Form):
    measure = forms.ChoiceField(label="Required", choices={"precision": "Precision", "recall": "Recall"})
    least = forms.FloatField(label="At least (%)", min_value=0, max_value=100, initial=95)


class ThresholdForm(forms.Form):
    threshold = forms.FloatField(min_value=0, max_value=1)


class NameListForm(UploadForm):
    entity_type = forms.ChoiceField(choices=ENTITY_TYPES)
    column = forms.CharField(
        required=False,
        max_length=500,
        help_text="Only needed if the headers leave it unclear. List several to join them.",
    )


class SearchForm(StudioForm):
    name = build_name_field("Name to find")
    language = LanguageField("Language")
    threshold = forms.FloatField(
        min_value=0, max_value=1, required=False, widget=forms.NumberInput({"placeholder": "As configured"})
    )


class BatchForm(StudioForm, UploadForm):
    column = NameListForm.base_fields["column"]
    threshold = SearchForm.base_fields["threshold"]
    limit = forms.IntegerField(label="Most hits per name", min_value=1, max_value=100, initial=20)
