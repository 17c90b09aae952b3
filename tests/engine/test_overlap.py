import numpy as np

from linkage.engine.data.pair_space import PairSpace
from linkage.engine.overlap import compute_source_overlap


def test_overlap_has_more_sources_than_a_word_has_bits():
    entity_ids = np.array([5] * 69 + [7])
    entity_ids[64] = 7
    names = [f"s{index}" for index in range(70)]
    assert compute_source_overlap(PairSpace.from_record_counts([1] * 70), entity_ids, names).rows() == [
        ([name for name in names if name not in ("s64", "s69")], 1, 68),
        (["s64", "s69"], 1, 2),
    ]
