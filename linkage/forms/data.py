from typing import Any, cast

from django import forms
from django.core.files import File

from linkage.engine.errors import InputError
from linkage.engine.io.readers import ENCODINGS, SEPARATORS, ReadOptions
from linkage.models import Dataset

# Distinguishes the choice of no id column from Automatic, whose value is empty.
ID_COLUMN_PREFIX = ":"


class UploadForm(forms.Form):
    # An empty file is rejected by the reader, like every other unreadable file.
    file = forms.FileField(max_length=255, allow_empty_file=True)

    def get_validated_file(self) -> File:
        if not self.is_valid():
            raise InputError(
                "Choose a file first." if self.has_error("file", "required") else str(self.errors["file"][0])
            )
        return self.cleaned_data["file"]


class ReadOptionsForm(forms.Form):
    """The read options of a draft. An option left on Automatic shows the detected value."""

    sheet = forms.ChoiceField(required=False)
    encoding = forms.ChoiceField(required=False)
    # The values are names rather than characters, because form handling strips a tab.
    separator = forms.ChoiceField(required=False)
    header_row = forms.IntegerField(required=False, min_value=0, max_value=10_000, help_text="0 if there is none.")
    id_column = forms.ChoiceField(required=False, help_text="Names each record, and is never compared.")

    def __init__(self, draft: Dataset, data: Any = None) -> None:
        selected, detected = draft.read_options, draft.read_as
        initial = selected | {"separator": SEPARATORS.get(selected.get("separator"))}
        id_columns = ["", *draft.columns]
        if selected.get("id_column") is not None:
            # A column that could not be used stays selected, beside the message that says why.
            id_column = selected["id_column"] if draft.problem else draft.id_column
            id_columns.append(id_column)
            initial["id_column"] = ID_COLUMN_PREFIX + id_column
        super().__init__(data, initial=initial)
        self.draft = draft
        self._set_choices("sheet", {name: name for name in draft.sheet_names}, detected.get("sheet"))
        self._set_choices("encoding", ENCODINGS, ENCODINGS.get(detected.get("encoding")))
        self._set_choices(
            "separator", {name: name for name in SEPARATORS.values()}, SEPARATORS.get(detected.get("separator"))
        )
        id_choices = {ID_COLUMN_PREFIX + name: name or "None: know records by their contents" for name in id_columns}
        self._set_choices("id_column", id_choices, None if draft.problem else draft.id_column or "none")
        self.fields["header_row"].widget.attrs["placeholder"] = (
            f"Line {detected['header_row']}" if detected.get("header_row") else ""
        )
        inapplicable = [name for name in ("encoding", "separator", "header_row") if detected and detected[name] is None]
        for name in {*inapplicable, *(["encoding", "separator"] if draft.sheet_names else ["sheet"])}:
            del self.fields[name]

    def _set_choices(self, name: str, choices: dict[str, str], detected: str | None) -> None:
        automatic = f"Automatic: {detected}" if detected and self.draft.read_options.get(name) is None else "Automatic"
        cast(forms.ChoiceField, self.fields[name]).choices = {"": automatic} | choices

    def get_read_options(self) -> ReadOptions:
        selected = self.cleaned_data
        separator = next(
            (character for character, name in SEPARATORS.items() if name == selected.get("separator")), None
        )
        return ReadOptions(
            selected.get("encoding") or None, separator, selected.get("header_row"), selected.get("sheet") or None
        )

    def get_id_column(self) -> str | None:
        """Return None to infer the id column, and "" for no id column."""
        selected = self.cleaned_data["id_column"]
        return selected.removeprefix(ID_COLUMN_PREFIX) if selected else None
