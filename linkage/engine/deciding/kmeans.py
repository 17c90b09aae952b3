from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic

from linkage.engine.arrays import FloatArray, IntArray, logit
from linkage.engine.comparing.fields import Field
from linkage.engine.deciding.diagnostics import ModelDiagnostic, NamedValues
from linkage.engine.deciding.model import Model, TrainingData
from linkage.engine.deciding.pseudo_labels import compute_pseudo_label_probabilities
from linkage.engine.deciding.supervised.base import VectorClassifier, impute_missing
from linkage.engine.errors import InputError

MAX_ITERATIONS = 300
# Clusters give no probabilities. Each has a score range that the default cut maps to the cluster's decision.
CLUSTER_SCORE_RANGES = np.array([[0.001, 0.1], [0.25, 0.75], [0.95, 0.999]])
CLUSTER_NAMES = ("unmatched", "possibly matched", "matched")
MAX_MATCH_CENTRE_DISTANCE, MAX_AGREEMENT_DISTANCE = 0.6, 0.25
MAX_POSSIBLE_PER_MATCH = 3
FIELD_WEIGHT_SAMPLE_SIZE = 20_000


def compute_squared_distances(centres: FloatArray, points: FloatArray, weights: FloatArray) -> FloatArray:
    squared_differences = (np.square(points - centre[:, None]) for centre in centres.astype(np.float32))
    return np.array(
        [np.einsum("f,fp->p", weights.astype(np.float32), difference) for difference in squared_differences]
    )


class KMeansFit(VectorClassifier):
    method: Literal["k_means"] = "k_means"
    centres: list[list[float]]
    """In the order of `Decision`: farthest from agreement first."""
    weights: list[float]
    """Each field's weight in the squared distance. The weights sum to 1."""

    def assign_clusters(self, values: FloatArray) -> IntArray:
        return compute_squared_distances(np.array(self.centres), impute_missing(values), np.array(self.weights)).argmin(
            axis=0
        )

    def compute_log_odds(self, values: FloatArray) -> FloatArray:
        squared = compute_squared_distances(np.array(self.centres), impute_missing(values), np.array(self.weights))
        min_scores, max_scores = CLUSTER_SCORE_RANGES[squared.argmin(axis=0)].T
        return logit(min_scores + (max_scores - min_scores) * squared[0] / np.maximum(squared[0] + squared[2], 1e-12))

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        names, note = [field.name for field in fields], "Each field's distance, from 0 (the same) to 1."
        return [
            NamedValues(f"Centre of the {name} cluster", dict(zip(names, centre, strict=True)), note, 1)
            for name, centre in zip(CLUSTER_NAMES[::-1], self.centres[::-1], strict=True)
        ]


def fit_clusters(values: FloatArray, weights: FloatArray) -> KMeansFit:
    """Run k-means from the farthest, a middle and the closest vector: random centres can miss a few matches."""
    from sklearn import cluster  # scikit-learn takes a second to import.

    points = impute_missing(values)
    distinct = np.unique(points, axis=1)
    if distinct.shape[1] < len(CLUSTER_NAMES):
        raise InputError(
            f"Three clusters need at least three different kinds of candidate, and there are {distinct.shape[1]}. "
            "Widen the searching, compare more fields, or choose the automatic model."
        )
    norms = np.sqrt(weights @ distinct**2)
    order = np.argsort(norms, kind="stable")
    middle = np.clip(np.searchsorted(norms[order], (norms.min() + norms.max()) / 2), 1, len(order) - 2)
    # Euclidean distance between the scaled vectors is the weighted distance between the original ones.
    scales = np.sqrt(weights)
    initial_centres = distinct[:, order[[-1, middle, 0]]].T * scales
    estimator = cluster.KMeans(len(CLUSTER_NAMES), init=initial_centres, n_init=1, max_iter=MAX_ITERATIONS, tol=0)
    estimator.fit(points.T * scales)
    # The last bits depend on the order in which scikit-learn's threads add up their sums.
    centres, warnings = np.round(estimator.cluster_centers_ / scales, 8), []
    if estimator.n_iter_ >= MAX_ITERATIONS:
        warnings.append(
            f"The clusters did not converge in {MAX_ITERATIONS} iterations. "
            "Check the pairs, or choose the automatic model."
        )
    centres = centres[np.argsort(-(centres**2 @ weights), kind="stable")]
    if centres[-1] @ weights > MAX_MATCH_CENTRE_DISTANCE:
        warnings.append(
            "Even the pairs of the closest cluster differ a lot "
            f"(mean distance {centres[-1] @ weights:.2f}, above {MAX_MATCH_CENTRE_DISTANCE}), "
            "so they may not be matches. "
            "Narrow the searching, drop fields that are mostly empty, or choose the automatic model."
        )
    return KMeansFit(centres=centres.tolist(), weights=weights.tolist(), warnings=warnings)


def compute_field_weights(training: TrainingData) -> FloatArray:
    """Weight each field by the information content of agreement in it, discounted by its missing rate."""
    sample = training.comparisons.draw_sample(FIELD_WEIGHT_SAMPLE_SIZE, training.seed)
    distances = sample.vectors.distances
    present_counts = ~np.isnan(distances) @ sample.weights
    agreement_counts = (distances <= MAX_AGREEMENT_DISTANCE) @ sample.weights
    return np.log((present_counts + 2) / (agreement_counts + 1)) * np.sqrt(present_counts) + 1e-9


def sample_balanced_rows(rows: IntArray, probability: FloatArray, rng: np.random.Generator) -> IntArray:
    """Return the top-ranked rows, 1.5 per expected match, and a uniform sample of the rest, 0.5 per expected match."""
    expected_match_count = max(int(probability.sum()), 10)
    ranked_rows = rows[np.argsort(-probability, kind="stable")]
    top_rows, remaining_rows = np.split(ranked_rows, [int(expected_match_count * 1.5)])
    return np.append(
        top_rows, rng.choice(remaining_rows, min(expected_match_count // 2, len(remaining_rows)), replace=False)
    )


class ClusteringModel(Model):
    """The settings that the clustering and the hybrid model share."""

    sample: int = pydantic.Field(20_000, ge=3, le=1_000_000, title="Sample", description="The most pairs to cluster.")
    balance: bool = pydantic.Field(
        True,
        title="Balance",
        description="Favour close pairs and telling fields. Otherwise a few matches are lost among many non-matches.",
    )

    def cluster_sample(
        self, training: TrainingData, probability: FloatArray | None = None
    ) -> tuple[IntArray, KMeansFit]:
        """Return the sampled candidate rows and their clusters.

        `probability` holds the pseudo-label probabilities, if the caller has computed them already.
        """
        comparisons, rng = training.comparisons, np.random.default_rng(training.seed)
        rows: IntArray = np.flatnonzero(comparisons.is_from_searching)
        weights = compute_field_weights(training) if self.balance else np.ones(len(comparisons.candidates.fields))
        weights /= weights.sum()
        if self.balance:
            rows = sample_balanced_rows(
                rows, (compute_pseudo_label_probabilities(training) if probability is None else probability)[rows], rng
            )
        rows = np.sort(rng.choice(rows, min(self.sample, len(rows)), replace=False))
        return rows, fit_clusters(comparisons.candidates[rows].scale_distances(), weights)


class KMeans(ClusteringModel):
    """Clustering: k-means sorts the candidates into matched, possible and unmatched. It needs no labels."""

    method: Literal["k_means"] = "k_means"

    def fit(self, training: TrainingData) -> KMeansFit:
        fitted, candidates = self.cluster_sample(training)[1], training.comparisons.candidates
        step = len(candidates) // self.sample + 1
        _, possible_count, matched_count = np.bincount(
            fitted.assign_clusters(candidates[::step].scale_distances()), minlength=len(CLUSTER_NAMES)
        )
        if possible_count <= MAX_POSSIBLE_PER_MATCH * matched_count:
            return fitted
        return fitted.with_warning(
            "The middle cluster is far larger than that of the matches "
            f"({possible_count} sampled pairs against {matched_count}), "
            "so it probably holds non-matches. "
            "Narrow the searching, or choose the hybrid or the automatic model."
        )
