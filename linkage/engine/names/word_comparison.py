"""Compares names by aligning their tokens."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from linkage.engine.arrays import BoolArray
from linkage.engine.names.alignment import MIN_AGREEMENT_SIMILARITY, MIN_MAJOR_WEIGHT, Alignment, align_tokens
from linkage.engine.names.batch import TokenBatch, is_enum_member
from linkage.engine.names.config import DifferenceWeights
from linkage.engine.names.explanation import LinkReason, TokenLink
from linkage.engine.names.features import (
    Features,
    compute_agreement_features,
    compute_context_features,
    detect_difference_types,
    detect_role_conflicts,
)
from linkage.engine.names.letters import LetterCosts
from linkage.engine.names.lexicon import WordRole
from linkage.engine.names.parsing import NameParser, NameText

_NOTES = {
    "in_order": "The parts are in another order.",
    "not_other_names": "Two words are spelt alike, but each is a well-known name in its own right.",
    "same_gender": "Two words differ in their ending, as the male and female forms of a name do.",
}


@dataclass(frozen=True)
class WordComparison:
    alignment: Alignment
    weights: DifferenceWeights

    @cached_property
    def features(self) -> Features:
        return compute_agreement_features(self.alignment, self.weights) | compute_context_features(self.alignment)

    @property
    def difference_types(self) -> dict[str, BoolArray]:
        return detect_difference_types(self.alignment)

    def get_links(self, is_reversed: bool) -> list[TokenLink]:
        """Return the first pair's alignment, with sides exchanged if `is_reversed`. Conflicting tokens share a row."""
        batch, partner, reason = self.alignment.batch, self.alignment.partner, self.alignment.reason
        left, right = (np.flatnonzero(batch.name_index == side) for side in (is_reversed, not is_reversed))
        rows = [
            (left[partner[left] == first].tolist(), right[partner[right] == partner[first]].tolist())
            for first in np.unique(partner[left][partner[left] >= 0])
        ]
        conflicting = (side[reason[side] == LinkReason.CONFLICT, None].tolist() for side in (left, right))
        rows += zip_longest(*conflicting, fillvalue=[])
        is_one_sided = self.alignment.has_reason(LinkReason.MISSING, LinkReason.IGNORED)
        rows += [([token], []) for token in left[is_one_sided[left]]] + [
            ([], [token]) for token in right[is_one_sided[right]]
        ]
        rows.sort(key=lambda row: (batch.token_index[(row[0] or row[1])[0]], bool(row[0])))
        links = [self._build_link(*row) for row in rows]
        return [link for link in links if link.left or link.right]

    def get_notes(self) -> list[str]:
        batch, features = self.alignment.batch, self.features
        if not features["readable"][0]:
            return ["One of the names has no word to compare."]
        notes = [
            f"The {role_label} differs."
            for role_label, has_conflict in detect_role_conflicts(self.alignment).items()
            if has_conflict[0]
        ]
        notes += [note for name, note in _NOTES.items() if features[name][0] < 0]
        agreed_roles = batch.role[
            (self.alignment.similarity >= MIN_AGREEMENT_SIMILARITY) & (batch.weight > MIN_MAJOR_WEIGHT)
        ]
        if (
            len(agreed_roles)
            and not features["identical"][0]
            and is_enum_member(agreed_roles, (WordRole.COMMON, WordRole.GENERIC)).all()
        ):
            notes.append("The names agree only in common words, which count for less than rare ones.")
        return notes

    def _build_link(self, left: list[int], right: list[int]) -> TokenLink:
        token = (left or right)[0]
        reason, similarity = LinkReason(self.alignment.reason[token]), float(self.alignment.similarity[token])
        if left and right and similarity < MIN_AGREEMENT_SIMILARITY and reason is not LinkReason.ACRONYM:
            reason = LinkReason.CONFLICT
        elif reason is LinkReason.CONFLICT and not (left and right):
            reason = LinkReason.MISSING
        left_text, right_text = (
            " ".join(self.alignment.batch.tokens[token].text for token in side) for side in (left, right)
        )
        return TokenLink(left_text, right_text, reason, round(similarity, 2))


def compare_words(
    texts: list[NameText], parser: NameParser, costs: LetterCosts, weights: DifferenceWeights
) -> WordComparison:
    return WordComparison(align_tokens(TokenBatch(parser.parse_pairs(texts)), costs), weights)
