import numpy as np
import pytest

from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding import context


class PairCounter:
    """A model whose context replaces each probability by the number of pairs that it received."""

    def apply_context(self, pairs, pairwise_probability, pair_space):
        return np.full(len(pairs), len(pairs))


@pytest.mark.parametrize(
    ("total_record_count", "max_edge_count", "expected"),
    [
        (None, 100, [4, 4, 4, 4, 0.0001]),
        (30_000_000, 100, [1, 0.002, 2, 2, 0.0001]),
        (None, 3, [1, 0.002, 2, 2, 0.0001]),
        (None, 1, [1, 0.002, 1, 0.05, 0.0001]),
    ],
)
def test_context_is_applied_within_bounded_components(monkeypatch, total_record_count, max_edge_count, expected):
    monkeypatch.setattr(context, "MAX_COMPONENT_EDGE_COUNT", max_edge_count)
    monkeypatch.setattr(context, "PAIRS_PER_BATCH", 0.01)
    chain, probability = Pairs(np.arange(5), np.arange(1, 6)), np.array([0.9, 0.002, 0.9, 0.05, 0.0001])
    pair_space = PairSpace.from_record_counts([6])
    result = context.compute_match_probability(PairCounter(), pair_space, chain, probability, total_record_count)
    assert result.tolist() == expected
