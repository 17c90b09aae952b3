import json
from typing import Any

from django import forms

from annotations.services.planning import samples
from annotations.services.planning.patterns import Pattern
from linkage.engine.comparing.agreement import Agreement


def serialize_pattern(pattern: Pattern) -> str:
    return json.dumps({name: agreement.name.lower() for name, agreement in pattern.items()}, ensure_ascii=False)


class PatternForm(forms.Form):
    pattern = forms.JSONField(label="Pattern", widget=forms.HiddenInput)

    def clean_pattern(self) -> Pattern:
        """The inverse of `serialize_pattern`."""
        value: Any = self.cleaned_data["pattern"]
        try:
            return {name: Agreement[agreement.upper()] for name, agreement in value.items()}
        except AttributeError, KeyError:
            raise forms.ValidationError("Each field must be same, similar, different or missing.") from None


class SampleSizeForm(forms.Form):
    sample_size = forms.IntegerField(
        label="Pairs in the sample",
        min_value=samples.MIN_SAMPLE_SIZE,
        max_value=samples.MAX_SAMPLE_SIZE,
        initial=samples.DEFAULT_SAMPLE_SIZE,
    )


class GroupDecisionForm(forms.Form):
    decision = forms.ChoiceField(label="Decision", choices={"accept": "Accept", "reject": "Reject"})
