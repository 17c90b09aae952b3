from typing import Any

from django import forms
from django.utils.text import normalize_newlines


class MultilineField(forms.CharField):
    """A browser counts a line break as one character of `maxlength` but submits CRLF, so this converts it to LF."""

    widget = forms.Textarea

    def to_python(self, value: Any) -> str:
        return normalize_newlines(super().to_python(value) or "")
