from dataclasses import dataclass

from linkage.engine.clustering.resolution import Clustering
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.config import Config
from linkage.engine.data.decisions import Thresholds
from linkage.engine.data.encoded_rules import EncodedRules
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.scored_pairs import ScoredPairs
from linkage.engine.deciding.model import Fitted


@dataclass(frozen=True)
class LinkageResult:
    """The result of a full run, a retraining or an incremental update."""

    config: Config
    """Complete: passing it back gives the same result."""
    pair_space: PairSpace
    fitted_model: Fitted
    thresholds: Thresholds
    scored_pairs: ScoredPairs
    clustering: Clustering
    query_pairs: Pairs
    """The unlabelled pairs whose labels would improve the model most, best first."""
    unsearched_vectors: ComparisonVectors
    """The vectors of the pairs of labels and match rules that searching did not generate."""
    rules: EncodedRules
    omitted_count: int = 0
    """The unmatched candidates that are not in `scored_pairs`. Only `tailor link --scheduler` omits any."""
