"""What a manual edit of entities asserts, and the pair labels that follow from it.

An edit labels every pair that it covers, so it holds among any subset of its records, and a later edit overrides it
pair by pair. To bound the label count, a large edit pairs each record with only a few anchor records. Its labels must
then be derived again when records change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from linkage.engine.data.pair_space import PairSpace

type IndexPair = tuple[int, int]

# An edit of up to this many records labels all its pairs. A larger one has about the square of this many labels.
MAX_COMPLETE_EDIT_SIZE = 32


@dataclass(frozen=True)
class Assertion:
    """The records at `indices` are one entity."""

    indices: Sequence[int]
    excluded_indices: Sequence[int] = ()
    """Records that are not that entity."""
    is_excluded_entity: bool = False
    """Whether the excluded records are asserted to be one entity too."""


def derive_labels(
    assertion: Assertion, pair_space: PairSpace, previous_labels: Mapping[IndexPair, bool] | None = None
) -> dict[IndexPair, bool]:
    """Return labels for comparable pairs, including each of `previous_labels` that `assertion` reverses."""
    included, excluded = assertion.indices, assertion.excluded_indices
    anchor_count = max(1, MAX_COMPLETE_EDIT_SIZE**2 // max(1, len(included) + len(excluded)))
    blocks = [(included, included, True), (included, excluded, False), (excluded, included, False)]
    if assertion.is_excluded_entity:
        blocks.append((excluded, excluded, True))
    labels: dict[IndexPair, bool] = {}
    for indices, partners, is_match in blocks:
        labels |= dict.fromkeys(_pair_with_anchors(indices, partners, anchor_count, pair_space), is_match)
        index_set, partner_set = set(indices), set(partners)
        for (left, right), was_match in (previous_labels or {}).items():
            if was_match != is_match and left in index_set and right in partner_set:
                labels[left, right] = is_match
    return labels


def _pair_with_anchors(
    indices: Sequence[int], partners: Sequence[int], anchor_count: int, pair_space: PairSpace
) -> list[IndexPair]:
    """Pair each of `indices` with the first `anchor_count` of the `partners` that are comparable with it."""
    partner_array = np.array(partners, np.int64)
    is_comparable = pair_space.is_comparable[:, pair_space.get_source_indices(partner_array)]
    anchors_by_source = [partner_array[is_partner][:anchor_count].tolist() for is_partner in is_comparable]
    return [
        (min(index, anchor), max(index, anchor))
        for index, source_index in zip(indices, pair_space.get_source_indices(np.array(indices, np.int64)), strict=True)
        for anchor in anchors_by_source[source_index]
        if anchor != index
    ]
