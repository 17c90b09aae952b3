"""The studio's forms that edit a match configuration."""

import csv
from io import StringIO
from typing import Any

from django import forms
from django.contrib.auth.models import User

from annotations.forms.evaluation import ENTITY_TYPES, LanguageField
from annotations.forms.studio import StudioForm, build_name_field
from annotations.models import MatchConfiguration
from annotations.services.studio import configurations
from linkage.engine.io.yaml_settings import validate_settings
from linkage.engine.names.config import DifferenceWeights, MatchConfig


class WeightsForm(forms.Form):
    """A configuration's threshold and weights, as the engine describes them."""

    SETTINGS = {"threshold": MatchConfig.model_fields["threshold"]} | DifferenceWeights.model_fields

    def add_setting_fields(self, sliders: bool = False) -> None:
        for name, setting in self.SETTINGS.items():
            min_value, max_value = setting.metadata[0].ge, setting.metadata[1].le
            self.fields[name] = forms.FloatField(
                label=setting.title,
                help_text=setting.description or "",
                min_value=min_value,
                max_value=max_value,
                widget=forms.NumberInput({"type": "range"} if sliders else {}),
            )

    def settings(self) -> list[forms.BoundField]:
        return [self[name] for name in self.SETTINGS]

    @staticmethod
    def get_setting_values(config: MatchConfig) -> dict[str, float]:
        return {"threshold": config.threshold} | config.weights.model_dump()

    def build_config(self, settings: dict[str, Any]) -> MatchConfig:
        weights = {name: self.cleaned_data[name] for name in DifferenceWeights.model_fields}
        return validate_settings(
            settings | {"threshold": self.cleaned_data["threshold"], "weights": weights}, MatchConfig, "Settings"
        )


class CompareForm(StudioForm, WeightsForm):
    name1, name2 = build_name_field("Name 1"), build_name_field("Name 2")
    lang1, lang2 = LanguageField("Language 1"), LanguageField("Language 2")
    entity_type = forms.ChoiceField(choices=ENTITY_TYPES)

    def __init__(self, user: User, data: dict[str, str]) -> None:
        """The sliders start from the configuration, and start again when another one is chosen."""
        configuration_form = StudioForm(user, data)
        self.base_configuration = (
            configuration_form.get_configuration()
            if configuration_form.is_valid()
            else configurations.build_default_configuration(user)
        )
        values = self.get_setting_values(self.base_configuration.config)
        is_same_configuration = data.get("loaded", "") == data.get("configuration", "")
        super().__init__(user, {"entity_type": "PERSON"} | (values | data if is_same_configuration else data | values))
        self.add_setting_fields(sliders=True)
        self.fields["configuration"].widget.attrs["data-autosubmit"] = True


class ConfigurationForm(WeightsForm):
    name = forms.CharField(max_length=configurations.MAX_CONFIGURATION_NAME_LENGTH)
    aliases = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 8, "dir": "auto"}),
        help_text="Words or phrases that mean the same: one group on each line, with commas between. "
        "For example: Big Blue, IBM",
    )
    stop_words = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 8, "dir": "auto"}),
        help_text="Words or phrases to ignore, one on each line.",
    )

    def __init__(self, configuration: MatchConfiguration, data: Any = None) -> None:
        config, aliases = configuration.config, StringIO()
        csv.writer(aliases, lineterminator="\n").writerows(config.aliases)
        texts = {"name": configuration.name, "aliases": aliases.getvalue(), "stop_words": "\n".join(config.stop_words)}
        super().__init__(data, initial=self.get_setting_values(config) | texts)
        self.configuration = configuration
        self.add_setting_fields()

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        other_configurations = MatchConfiguration.objects.filter(owner=self.configuration.owner).exclude(
            pk=self.configuration.pk
        )
        if name == configurations.DEFAULT_NAME or other_configurations.filter(name=name).exists():
            raise forms.ValidationError("You have a configuration of this name already.")
        return name

    def clean_aliases(self) -> list[list[str]]:
        groups = []
        for number, line in enumerate(self.cleaned_data["aliases"].splitlines(), 1):
            group = [
                phrase.strip() for phrase in next(csv.reader([line[:100_000]], skipinitialspace=True)) if phrase.strip()
            ]
            if len(group) == 1:
                raise forms.ValidationError(
                    f"Line {number} has one phrase only. Put a comma between those that mean the same."
                )
            groups += [group] * bool(group)
        return groups

    def clean_stop_words(self) -> list[str]:
        return [line for line in map(str.strip, self.cleaned_data["stop_words"].splitlines()) if line]

    def build_edited_config(self) -> MatchConfig:
        words = {name: self.cleaned_data[name] for name in ("aliases", "stop_words")}
        return self.build_config(self.configuration.settings | words)

    def save(self) -> None:
        self.configuration.settings = self.build_edited_config().model_dump(mode="json")
        self.configuration.name = self.cleaned_data["name"]
        self.configuration.save()
