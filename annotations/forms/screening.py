from collections.abc import Sequence
from typing import Any

from django import forms

from annotations.models import Screening
from annotations.services.screening.decisions import MAX_NOTE_LENGTH
from linkage.engine.screening.hits import HitStatus
from linkage.forms.multiline import MultilineField
from linkage.models import Dataset


class ScreeningForm(forms.Form):
    reference_side = forms.ChoiceField(
        label="Reference list",
        widget=forms.RadioSelect,
        help_text="The watchlist or register. Every record of the other tables is screened against it.",
    )
    percentage = forms.FloatField(
        label="A hit from a probability of (%)",
        min_value=0.001,
        max_value=100,
        help_text="Lower finds more of the true matches, and raises more false hits to clear.",
    )

    def __init__(self, data: Any, screening: Screening, datasets: Sequence[Dataset]) -> None:
        initial = {"reference_side": screening.reference_side, "percentage": f"{100 * screening.threshold:g}"}
        super().__init__(data, initial=initial)
        self.fields["reference_side"].choices = [  # type: ignore[attr-defined]
            (dataset.side, f"{dataset.title} ({dataset.record_count:,} records)") for dataset in datasets
        ]


class HitDecisionForm(forms.Form):
    fingerprint = forms.CharField()
    status = forms.TypedChoiceField(choices=[(status.value, status.value) for status in HitStatus], coerce=HitStatus)
    note = MultilineField(max_length=MAX_NOTE_LENGTH, required=False)
