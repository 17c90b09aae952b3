import numpy as np
import pytest

from linkage.engine.clustering.label_conflicts import find_label_conflicts, mark_consistent_pairs
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs


@pytest.mark.parametrize("cardinality", ["many-to-many", "one-to-many", "one-to-one"])
@pytest.mark.parametrize("is_match", [True, False])
def test_consistent_pairs_add_no_conflict(cardinality, is_match):
    rng, pair_space = np.random.default_rng(0), PairSpace.from_record_counts([8, 8], cardinality)
    marks = []
    for _ in range(200):
        codes = rng.choice(64, 14, replace=False)
        pairs = Pairs.from_unordered(codes // 8, 8 + codes % 8)
        labels, new_pairs = Labels(pairs[:10], rng.random(10) < 0.6), pairs[10:]
        is_consistent = mark_consistent_pairs(pair_space, labels, new_pairs, is_match)
        combined = Labels(
            Pairs.concatenate([labels.pairs, new_pairs[is_consistent]]),
            np.append(labels.is_match, np.full(is_consistent.sum(), is_match)),
        )
        assert len(find_label_conflicts(pair_space, combined)) == len(find_label_conflicts(pair_space, labels))
        marks.extend(is_consistent)
    assert any(marks) and not all(marks)
