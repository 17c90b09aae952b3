import numpy as np

from linkage.engine.clustering.resolution import resolve_entities
from linkage.engine.data.decisions import Thresholds
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from tests.engine.linking import build_labels


def test_match_label_does_not_separate_its_records_from_their_clusters():
    pairs = Pairs(*np.triu_indices(4, 1))
    probability = np.where(pairs.left // 2 == pairs.right // 2, 0.99, 0.001)
    labels, pair_space = build_labels((1, 2, True)), PairSpace.from_record_counts([4])
    _, clustering = resolve_entities(pair_space, pairs, probability, probability, labels, Thresholds(0.1, 0.9), True)
    assert clustering.cluster_ids.tolist() == [0, 0, 0, 0]
