from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pydantic
from pydantic import SerializeAsAny

from linkage.engine.arrays import FloatArray, sigmoid
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.decisions import Decision
from linkage.engine.deciding.diagnostics import ModelDiagnostic
from linkage.engine.deciding.kmeans import ClusteringModel, KMeansFit
from linkage.engine.deciding.model import Fitted, ScoreContribution, TrainingData
from linkage.engine.deciding.pseudo_labels import compute_pseudo_label_probabilities
from linkage.engine.deciding.supervised import DecisionTree, SupervisedModel, TrainingExamples
from linkage.engine.deciding.supervised.classifier import mark_high_confidence, sample_pseudo_labels
from linkage.engine.errors import InputError
from linkage.engine.registry import make_method_validator

# The weight of an example labelled by its cluster, where a label has the weight 1.
CLUSTER_LABEL_WEIGHT = 0.3
# Labels supersede the middle cluster, whose weight is halved at this label count.
HALF_WEIGHT_LABEL_COUNT = 10


class HybridFit(Fitted):
    method: Literal["hybrid"] = "hybrid"
    clustering: KMeansFit
    classifier: Annotated[SerializeAsAny[Fitted], make_method_validator(Fitted)]

    def predict(self, vectors: ComparisonVectors) -> FloatArray:
        return self.classifier.predict(vectors)

    def explain(self, vectors: ComparisonVectors) -> list[ScoreContribution]:
        return self.classifier.explain(vectors)

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        return [*self.classifier.drawings(fields), *self.clustering.drawings(fields)]


def build_cluster_examples(clustering: KMeansFit, values: FloatArray, label_count: int) -> TrainingExamples:
    clusters = clustering.assign_clusters(values)
    unmatched, possible, matched = (values[:, clusters == decision] for decision in Decision)
    # A possible match is a soft label: an example of each class, weighted by its score. The cut maps it to possible.
    match_probability = sigmoid(clustering.compute_log_odds(possible))
    possible_weight = CLUSTER_LABEL_WEIGHT * HALF_WEIGHT_LABEL_COUNT / (HALF_WEIGHT_LABEL_COUNT + label_count)
    return (
        TrainingExamples.from_pseudo_labels(matched, CLUSTER_LABEL_WEIGHT, is_match=True)
        + TrainingExamples.from_pseudo_labels(possible, possible_weight * match_probability, is_match=True)
        + TrainingExamples.from_pseudo_labels(possible, possible_weight * (1 - match_probability), is_match=False)
        + TrainingExamples.from_pseudo_labels(unmatched, CLUSTER_LABEL_WEIGHT, is_match=False)
    )


class Hybrid(ClusteringModel):
    """Hybrid: clusters a sample of the candidates, and trains a classifier on the clusters and on any labels."""

    method: Literal["hybrid"] = "hybrid"
    classifier: Annotated[SerializeAsAny[SupervisedModel], make_method_validator(SupervisedModel)] = pydantic.Field(
        DecisionTree(), title="Classifier"
    )

    def fit(self, training: TrainingData) -> HybridFit:
        probability = compute_pseudo_label_probabilities(training) if self.classifier.obvious_pairs else None
        rows, clustering = self.cluster_sample(training, probability)
        values = training.comparisons.candidates[rows].scale_distances()
        examples, needs_cluster_label = TrainingExamples.from_labels(training), ~np.isin(rows, training.label_indices)
        if probability is not None:
            examples += sample_pseudo_labels(training, probability)
            needs_cluster_label &= ~mark_high_confidence(probability[rows])
        examples += build_cluster_examples(clustering, values[:, needs_cluster_label], len(training.label_indices))
        if examples.is_match.all() or not examples.is_match.any():
            raise InputError(
                f"All {len(examples.weights)} training examples are of one class, and the classifier needs matches "
                "and non-matches. Choose the automatic model."
            )
        classifier = self.classifier.fit_examples(examples, training.seed)
        warnings = clustering.warnings + classifier.warnings
        return HybridFit(clustering=clustering, classifier=classifier, warnings=warnings)
