from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic

from linkage.engine.arrays import FloatArray, logit
from linkage.engine.comparing.fields import Field
from linkage.engine.deciding.diagnostics import ModelDiagnostic, NamedValues
from linkage.engine.deciding.supervised.base import VectorClassifier, add_missing_indicators
from linkage.engine.deciding.supervised.classifier import SupervisedModel, TrainingExamples
from linkage.engine.deciding.supervised.nodes import TreeArrays


class EnsembleFit(VectorClassifier):
    method: Literal["tree_ensemble"] = "tree_ensemble"
    initial_log_odds: float = pydantic.Field(alias="start")
    trees: list[TreeArrays]
    importances: list[float]

    def compute_log_odds(self, values: FloatArray) -> FloatArray:
        features, log_odds = add_missing_indicators(values), np.full(values.shape[1], self.initial_log_odds)
        for tree in self.trees:
            log_odds += tree.predict(features)
        return log_odds

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        importances = {field.name: importance for field, importance in zip(fields, self.importances, strict=True)}
        return [NamedValues("How much the trees rely on each field", importances, "The shares add up to 1.")]


class TreeEnsemble(SupervisedModel):
    """Induction by tree ensemble: many small trees, each correcting those before it. Best with many labels."""

    method: Literal["tree_ensemble"] = "tree_ensemble"
    trees: int = pydantic.Field(80, ge=1, le=1000, title="Trees")
    depth: int = pydantic.Field(3, ge=1, le=6, title="Depth", description="The most questions in one tree.")
    learning_rate: float = pydantic.Field(
        0.1, gt=0, le=1, title="Learning rate", description="How much of its correction each tree makes."
    )

    def fit_examples(self, examples: TrainingExamples, seed: int) -> EnsembleFit:
        from sklearn.ensemble import GradientBoostingClassifier  # scikit-learn takes a second to import.

        classifier = GradientBoostingClassifier(
            n_estimators=self.trees,
            max_depth=self.depth,
            learning_rate=self.learning_rate,
            min_weight_fraction_leaf=min(2 / examples.weights.sum(), 0.25),
            max_features=0.4,
            random_state=seed % 2**32,
        ).fit(add_missing_indicators(examples.values).T, examples.is_match, examples.weights)
        trees = [stage.tree_ for stage in classifier.estimators_[:, 0]]
        return EnsembleFit(
            initial_log_odds=float(logit(float(np.average(examples.is_match, weights=examples.weights)))),
            trees=[TreeArrays.from_sklearn_tree(tree, self.learning_rate * tree.value[:, 0, 0]) for tree in trees],
            importances=np.nan_to_num(classifier.feature_importances_).reshape(2, -1).sum(axis=0).tolist(),
        )
