from collections.abc import Mapping, Sequence
from typing import Any

import pydantic
from django import forms

from annotations.forms.results import MAX_INPUT_LENGTH
from linkage.engine.entities.merge_settings import MAX_RULES_PER_COLUMN, MergeRule, MergeSettings
from linkage.forms.multiline import MultilineField

RULE_CHOICES = [(rule.value, rule.label) for rule in MergeRule]
FALLBACK_CHOICES = [("", "—"), *((rule.value, rule.label) for rule in MergeRule if not rule.is_aggregate)]
GROUP_PREFIX = "with:"
ORDINALS = ("Preferred table", "Second choice", "Third choice")


class MergeRulesForm(forms.Form):
    """A column's first select holds either a rule, or `GROUP_PREFIX` and the first column of its group."""

    order = MultilineField(
        label="Its values, best first",
        required=False,
        max_length=MAX_INPUT_LENGTH,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
        help_text="One on each line. Others come last.",
    )
    settings: MergeSettings
    """Set by validation."""

    def __init__(
        self, data: Any, settings: MergeSettings, columns: Sequence[str], names_by_side: Mapping[str, str]
    ) -> None:
        initial = settings.model_dump(include={"date_column", "source_column"})
        super().__init__(
            data, initial=initial | {"order": "\n".join(settings.sources) if settings.source_column else ""}
        )
        self.columns = columns
        column_choices = [("", "None"), *((column, column) for column in columns)]
        for name, label, help_text in (
            ("date_column", "Date column", "“Newest” goes by this date."),
            (
                "source_column",
                "Source column",
                "If a column says where a record came from, “Preferred source” can go by it.",
            ),
        ):
            self.fields[name] = forms.ChoiceField(
                label=label, choices=column_choices, required=False, help_text=help_text
            )
        for index, column in enumerate(columns):
            self._add_rule_fields(index, column, settings)
        preferred_sides = [] if settings.source_column else settings.sources
        self.table_names = [f"table_{index}" for index in range(len(names_by_side) - 1)]
        for index, name in enumerate(self.table_names):
            self.fields[name] = forms.ChoiceField(
                label=ORDINALS[index] if index < len(ORDINALS) else f"Choice {index + 1}",
                choices=[("", "None"), *names_by_side.items()],
                initial=preferred_sides[index] if index < len(preferred_sides) else "",
                required=False,
            )

    def _add_rule_fields(self, index: int, column: str, settings: MergeSettings) -> None:
        first_column, *_ = (name for name in settings.get_group(column) if name in self.columns)
        initial = settings.get_rules(column) if first_column == column else [GROUP_PREFIX + first_column]
        group_choices = [(GROUP_PREFIX + name, f"Together with {name}") for name in self.columns if name != column]
        for rule_index, name in enumerate(self._get_rule_field_names(index)):
            self.fields[name] = forms.ChoiceField(
                choices=FALLBACK_CHOICES if rule_index else [*RULE_CHOICES, ("From one record", group_choices)],
                initial=initial[rule_index] if rule_index < len(initial) else "",
                required=not rule_index,
                widget=forms.Select(
                    {"aria-label": f"Fall-back {rule_index} for {column}" if rule_index else f"Rule for {column}"}
                ),
            )

    @staticmethod
    def _get_rule_field_names(index: int) -> list[str]:
        return [f"rule_{index}", *(f"fallback_{index}_{number}" for number in range(1, MAX_RULES_PER_COLUMN))]

    def get_rule_rows(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (column, [self[name] for name in self._get_rule_field_names(index)])
            for index, column in enumerate(self.columns)
        ]

    def get_table_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.table_names]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        rules: dict[str, Any] = {}
        groups: dict[str, list[str]] = {}
        for column, fields in self.get_rule_rows():
            choice = data[fields[0].name]
            if choice.startswith(GROUP_PREFIX):
                first_column = choice.removeprefix(GROUP_PREFIX)
                groups.setdefault(first_column, [first_column]).append(column)
            else:
                rules[column] = list(dict.fromkeys(filter(None, (data[field.name] for field in fields))))
        for first_column, group in groups.items():
            if first_column not in rules:
                raise forms.ValidationError(
                    f"Give “{first_column}” a rule, since “{group[1]}” is taken together with it."
                )
        sources = data["order"].splitlines() if data["source_column"] else [data[name] for name in self.table_names]
        try:
            self.settings = MergeSettings(
                columns=rules,
                groups=list(groups.values()),
                date_column=data["date_column"],
                source_column=data["source_column"],
                sources=list(dict.fromkeys(filter(None, map(str.strip, sources)))),
            )
        except pydantic.ValidationError as error:
            raise forms.ValidationError(f"{error.errors()[0]['ctx']['error']}.") from error
        if self.settings.has_rule(MergeRule.NEWEST) and not self.settings.date_column:
            self.add_error("date_column", "Choose the date that “Newest” should go by.")
        if self.settings.has_rule(MergeRule.PREFERRED) and not self.settings.sources:
            needs_values = data["source_column"] or not self.table_names
            self.add_error(
                *(
                    ("order", "“Preferred source” needs a source column and its values, best first.")
                    if needs_values
                    else (self.table_names[0], "Choose the table that “Preferred source” should take.")
                )
            )
        return data
