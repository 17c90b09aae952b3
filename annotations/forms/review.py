from django import forms

from annotations.models import SUBSTANTIVE_ANSWERS, Answer
from annotations.services.review.tasks import ENTITY_NAMES, TaskAnswer
from linkage.forms.multiline import MultilineField

MAX_NOTE_LENGTH = 2000
MAX_QUERY_LENGTH = 200


class AnswerForm(forms.Form):
    answer = forms.ChoiceField(choices=[(answer, answer.label) for answer in (*SUBSTANTIVE_ANSWERS, Answer.SKIP)])
    note = MultilineField(max_length=MAX_NOTE_LENGTH, required=False)


class TokenForm(forms.Form):
    token = forms.UUIDField()


class VoteForm(AnswerForm, TokenForm):
    pass


class TaskAnswerForm(VoteForm):
    """`answer` may also be `pick-ROW`. With the answer `match`, `entity` has one value per record of a group.

    `ticked` holds the ids of the ticked pairs of a list.
    """

    answer = forms.RegexField(rf"^({'|'.join((*SUBSTANTIVE_ANSWERS, Answer.SKIP))}|pick-[0-9]{{1,10}})$")  # type: ignore[assignment]
    entity = forms.MultipleChoiceField(choices=[(name, name) for name in ENTITY_NAMES], required=False)
    ticked = forms.Field(widget=forms.MultipleHiddenInput, required=False)

    def clean_ticked(self) -> list[int]:
        return sorted(map(forms.IntegerField().clean, self.cleaned_data["ticked"] or []))

    def get_answer(self) -> TaskAnswer:
        answer, _, row = self.cleaned_data["answer"].partition("-")
        if row:
            return TaskAnswer(Answer.MATCH, picked_row=int(row))
        entities = tuple(self.cleaned_data["entity"]) if answer == Answer.MATCH else ()
        return TaskAnswer(answer, entities=entities, ticked_pair_ids=tuple(self.cleaned_data["ticked"]))


class SearchForm(TokenForm):
    query = forms.CharField(max_length=MAX_QUERY_LENGTH, required=False)


class UndoForm(forms.Form):
    vote = forms.IntegerField()


class RevealForm(forms.Form):
    reveal = forms.IntegerField(min_value=0)


class PairForm(forms.Form):
    source_a = forms.CharField()
    key_a = forms.CharField(strip=False)
    source_b = forms.CharField()
    key_b = forms.CharField(strip=False)
    queue = forms.BooleanField(required=False)


class RulingForm(VoteForm):
    answer = forms.ChoiceField(choices=[(answer, answer.label) for answer in SUBSTANTIVE_ANSWERS])
    state = forms.CharField()
    known = forms.BooleanField(required=False)

    @property
    def match(self) -> bool | None:
        return {Answer.MATCH: True, Answer.NON_MATCH: False}.get(self.cleaned_data["answer"])
