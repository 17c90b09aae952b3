from typing import Any, cast

from django import forms
from django.utils.text import capfirst, get_text_list

from linkage.engine.data.decisions import Thresholds
from linkage.engine.deciding.model import Model
from linkage.engine.searching.searcher import Searcher
from linkage.forms import methods
from linkage.models import Configuration, Project
from linkage.presenters.run_charts import DECISION_STYLES
from linkage.services.runs import experiments


class StartRunForm(forms.Form):
    configuration = forms.ModelChoiceField(
        Configuration.objects.none(), required=False, empty_label="The project's own"
    )
    model = forms.ChoiceField(required=False, choices=lambda: {"": "As configured"} | methods.get_method_titles(Model))

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data)
        self.project = project
        cast(forms.ModelChoiceField, self.fields["configuration"]).queryset = project.configurations.all()

    def get_config(self) -> dict[str, Any]:
        saved, model = self.cleaned_data["configuration"], self.cleaned_data["model"]
        return replace_model(saved.config if saved else self.project.config, model)

    def get_run_name(self) -> str:
        parts = self.cleaned_data["configuration"], methods.get_method_titles(Model).get(self.cleaned_data["model"])
        return ", ".join(str(part) for part in parts if part)[:160]


def replace_model(config: dict[str, Any], model: str) -> dict[str, Any]:
    """Return `config` with the model named `model`. If that is already its model, the settings are retained."""
    return config if model in ("", config.get("model", {}).get("method")) else config | {"model": {"method": model}}


class ExperimentForm(forms.Form):
    models = forms.MultipleChoiceField(
        required=False, choices=lambda: methods.get_method_titles(Model), widget=forms.CheckboxSelectMultiple
    )
    searchers = forms.MultipleChoiceField(
        label="Searching methods",
        required=False,
        choices=lambda: methods.get_method_titles(Searcher),
        widget=forms.CheckboxSelectMultiple,
        help_text="Each is tried alone, on the keys and fields that the project uses now.",
    )
    configurations = forms.ModelMultipleChoiceField(
        Configuration.objects.none(), label="Saved configurations", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data)
        self.project = project
        cast(forms.ModelChoiceField, self.fields["configurations"]).queryset = project.configurations.all()

    def get_experiment_name(self) -> str:
        labels = [str(self[name].label).lower() for name, selected in self.cleaned_data.items() if selected]
        return capfirst(get_text_list(labels, "and"))

    def build_variants(self) -> dict[str, dict[str, Any]]:
        """Return each run's configuration by its name. The first is the project's own, as the baseline."""
        selected, baseline = self.cleaned_data, self.project.config
        variants = {"As configured": baseline}
        for model in selected["models"]:
            if model != baseline.get("model", {}).get("method", "automatic"):
                variants[methods.get_method_titles(Model)[model]] = replace_model(baseline, model)
        for searcher in selected["searchers"]:
            title = methods.get_method_titles(Searcher)[searcher]
            variants[f"Search: {title}"] = experiments.build_searcher_variant(self.project, searcher)
        return variants | {f"Saved: {saved.name}": saved.config for saved in selected["configurations"]}


class PairFilterForm(forms.Form):
    q = forms.CharField(label="Search the records", required=False, max_length=200, widget=forms.SearchInput)
    decision = forms.TypedChoiceField(
        required=False,
        coerce=int,
        empty_value=None,
        choices={"": "Any"} | {decision: DECISION_STYLES[decision][0] for decision in (2, 1, 0)},
    )
    lowest = forms.FloatField(label="From (%)", required=False, min_value=0, max_value=100)
    highest = forms.FloatField(label="To (%)", required=False, min_value=0, max_value=100)
    order = forms.ChoiceField(required=False, choices={"": "Most probable first", "rising": "Least probable first"})

    def get_probability(self, name: str) -> float | None:
        percent = self.cleaned_data.get(name)
        return None if percent is None else percent / 100


class ThresholdsForm(forms.Form):
    lower = forms.FloatField(label="Not a match up to (%)", min_value=0, max_value=100)
    upper = forms.FloatField(label="A match from (%)", min_value=1e-9, max_value=100)
    seconds = forms.FloatField(label="Seconds per vote", min_value=0, max_value=3600)

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["lower"] > self.cleaned_data["upper"]:
            raise forms.ValidationError("The lower threshold cannot be above the upper one.")

    def get_thresholds(self) -> Thresholds:
        return Thresholds(*(float(f"{self.cleaned_data[name] / 100:.12g}") for name in ("lower", "upper")))

    def estimate_review_hours(self, vote_count: int) -> float:
        return vote_count * self.cleaned_data["seconds"] / 3600
