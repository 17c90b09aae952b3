from typing import Any

from django import forms

from linkage.models import Project

CARDINALITY_HELP = "Saying that a table has no duplicates makes matching more accurate, if it is true."


class NewProjectForm(forms.ModelForm):
    cardinality = forms.ChoiceField(
        choices=Project.Cardinality,
        initial=Project.Cardinality.MANY_TO_MANY,
        label="Duplicates within a table",
        help_text=CARDINALITY_HELP,
        widget=forms.RadioSelect,
    )

    class Meta:
        model = Project
        fields = ["name", "kind"]
        labels = {"kind": "What is the task?"}
        help_texts = {"kind": "You can add further tables at any time."}
        widgets = {"name": forms.TextInput({"autofocus": True}), "kind": forms.RadioSelect}

    def clean_cardinality(self) -> str:
        """The choice is displayed only for linking."""
        is_linking = self.cleaned_data.get("kind") == Project.Kind.LINK
        return self.cleaned_data["cardinality"] if is_linking else Project.Cardinality.MANY_TO_MANY


class ProjectSettingsForm(forms.ModelForm):
    kind = forms.ChoiceField(
        choices=[(kind.value, kind.label) for kind in (Project.Kind.LINK, Project.Kind.RESOLVE)],
        label="What is the task?",
        help_text="Applies from the next run that you start.",
        widget=forms.RadioSelect,
    )

    class Meta:
        model = Project
        fields = ["name", "kind"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.kind == Project.Kind.DEDUPLICATE or len(self.instance.get_current_datasets()) > 2:
            del self.fields["kind"]


class SourceForm(forms.Form):
    name = forms.CharField(max_length=60, required=False)
    is_duplicate_free = forms.BooleanField(required=False)


class DeleteProjectForm(forms.Form):
    confirmation = forms.CharField(
        label="Type the project's name to confirm", widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, project: Project, *args: Any) -> None:
        super().__init__(*args)
        self.project = project

    def clean_confirmation(self) -> str:
        if self.cleaned_data["confirmation"] != self.project.name:
            raise forms.ValidationError("That is not the project's name, so nothing was deleted.")
        return self.project.name
