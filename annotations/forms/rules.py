from collections.abc import Sequence
from typing import Any

from django import forms

from linkage.engine.data.rules import Rule


class RuleForm(forms.Form):
    kind = forms.ChoiceField(
        label="Two records",
        widget=forms.RadioSelect,
        initial="match_if_equal",
        choices=[
            ("match_if_equal", "Always match if they are equal in"),
            ("distinct_if_different", "Never match if they differ in"),
        ],
    )

    def __init__(self, data: Any, names: Sequence[str], rule: Rule | None = None) -> None:
        super().__init__(data, initial={"kind": rule.kind, "names": rule.names} if rule else None)
        self.fields["names"] = forms.MultipleChoiceField(
            label="All of these",
            choices=[(name, name) for name in names],
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Choose at least one."},
            help_text="Case and formatting make no difference. An empty value or a placeholder triggers no rule.",
        )

    def get_rule(self) -> Rule:
        return Rule(**{self.cleaned_data["kind"]: self.cleaned_data["names"]})
