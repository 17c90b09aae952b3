from linkage.engine.arrays import FloatArray
from linkage.engine.deciding.automatic.model import Automatic
from linkage.engine.deciding.model import TrainingData


def compute_pseudo_label_probabilities(training: TrainingData) -> FloatArray:
    """Return the automatic model's match probability of each candidate, the source of pseudo-labels."""
    candidates, fitted_model = training.comparisons.candidates, Automatic().fit(training)
    return fitted_model.apply_context(
        candidates.pairs, fitted_model.predict(candidates), training.comparisons.pair_space
    )
