"""A tree as plain data, which predicts without scikit-learn."""

from typing import Any, Self

import numpy as np
import pydantic

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.registry import Settings


class TreeArrays(Settings):
    """Node i routes to `children_left[i]` if `feature[i]` is at most `threshold[i]`. A leaf's child is -1."""

    model_config = pydantic.ConfigDict(validate_by_name=True, serialize_by_alias=True)

    feature: list[int]
    threshold: list[float]
    children_left: list[int] = pydantic.Field(alias="low")
    children_right: list[int] = pydantic.Field(alias="high")
    log_odds: list[float]

    @classmethod
    def from_sklearn_tree(cls, tree: Any, log_odds: FloatArray) -> Self:
        """Copy the `tree_` attribute of a scikit-learn estimator."""
        return cls(
            feature=tree.feature.tolist(),
            threshold=tree.threshold.tolist(),
            children_left=tree.children_left.tolist(),
            children_right=tree.children_right.tolist(),
            log_odds=log_odds.tolist(),
        )

    def predict(self, features: FloatArray) -> FloatArray:
        return np.array(self.log_odds).take(np.broadcast_to(self._find_leaves(features, 0), features.shape[1]))

    def _find_leaves(self, features: FloatArray, node: int) -> IntArray | np.int16:
        """Evaluate every split for every pair: for shallow trees, that is faster than following each pair's path."""
        if self.children_left[node] < 0:
            return np.int16(node)
        left_leaves = self._find_leaves(features, self.children_left[node])
        right_leaves = self._find_leaves(features, self.children_right[node])
        return right_leaves + (features[self.feature[node]] <= self.threshold[node]) * (left_leaves - right_leaves)
