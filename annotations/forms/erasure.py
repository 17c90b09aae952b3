"""Record ids may be personal, so they are only ever posted. A URL names an entity, or a row of a dataset."""

import json
from typing import Any

from django import forms

from linkage.services.datasets.record_keys import RecordKey

MAX_ID = 2**31 - 1


class RecordKeysField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[RecordKey]:
        try:
            keys = [(side, record_id) for side, record_id in map(json.loads, value or [])]
        except ValueError, TypeError:
            raise forms.ValidationError("Choose the records again.") from None
        return [(str(side), str(record_id)) for side, record_id in keys]


class SelectionForm(forms.Form):
    records = RecordKeysField(required=False)
    previewed_count = forms.IntegerField(required=False)
    entity = forms.IntegerField(required=False, min_value=0, max_value=MAX_ID)
    dataset = forms.IntegerField(required=False, min_value=0, max_value=MAX_ID)
    row = forms.IntegerField(required=False, min_value=0, max_value=MAX_ID)


class SearchForm(forms.Form):
    query = forms.CharField(label="Find records", max_length=200, help_text="A name, an id or any other value.")
