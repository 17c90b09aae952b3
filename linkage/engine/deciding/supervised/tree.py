from bisect import bisect
from collections.abc import Sequence
from typing import Literal

import pydantic

from linkage.engine.arrays import FloatArray, logit, sigmoid
from linkage.engine.comparing.fields import Field
from linkage.engine.data.decisions import DEFAULT_THRESHOLDS
from linkage.engine.deciding.diagnostics import ModelDiagnostic, TreeNode
from linkage.engine.deciding.supervised.base import MISSING_DISTANCE, VectorClassifier, add_missing_indicators
from linkage.engine.deciding.supervised.classifier import SupervisedModel, TrainingExamples
from linkage.engine.deciding.supervised.nodes import TreeArrays

# Additive smoothing per class, so that a leaf with few examples does not have a probability of 0 or 1.
LEAF_PSEUDOCOUNT = 0.25
# The probabilities at which the default decision changes, with and without review.
DECISION_THRESHOLDS = (DEFAULT_THRESHOLDS.lower, 0.5, DEFAULT_THRESHOLDS.upper)


class TreeFit(VectorClassifier):
    method: Literal["decision_tree"] = "decision_tree"
    nodes: TreeArrays
    node_weights: list[float] = pydantic.Field(alias="examples")
    """The total weight of the training examples at each node."""

    def compute_log_odds(self, values: FloatArray) -> FloatArray:
        return self.nodes.predict(add_missing_indicators(values))

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        return [self._build_tree_node(fields, 0)]

    def _build_tree_node(self, fields: Sequence[Field], node: int) -> TreeNode:
        nodes = self.nodes
        probability = float(sigmoid(nodes.log_odds[node]))
        if len(self._find_decision_bands(node)) == 1:
            return TreeNode(probability, self.node_weights[node])
        is_missing_indicator, field_index = divmod(nodes.feature[node], len(fields))
        name, threshold = fields[field_index].name, nodes.threshold[node]
        or_missing = ", or missing" * (threshold >= MISSING_DISTANCE)
        question = f"Is {name} at least {100 * (1 - threshold):.3g}% alike{or_missing}?"
        return TreeNode(
            probability,
            self.node_weights[node],
            f"Do both records have {name}?" if is_missing_indicator else question,
            self._build_tree_node(fields, nodes.children_left[node]),
            self._build_tree_node(fields, nodes.children_right[node]),
        )

    def _find_decision_bands(self, node: int) -> set[int]:
        """Return the decision bands of the leaves below `node`. A subtree with one band is drawn as a leaf."""
        if self.nodes.children_left[node] < 0:
            return {bisect(DECISION_THRESHOLDS, float(sigmoid(self.nodes.log_odds[node])))}
        return self._find_decision_bands(self.nodes.children_left[node]) | self._find_decision_bands(
            self.nodes.children_right[node]
        )


class DecisionTree(SupervisedModel):
    """Induction by decision tree: learns from labels a few questions about the fields, which you can read."""

    method: Literal["decision_tree"] = "decision_tree"
    depth: int = pydantic.Field(5, ge=1, le=10, title="Depth", description="The most questions asked about one pair.")
    smallest_leaf: float = pydantic.Field(
        2, ge=0, title="Smallest leaf", description="The fewest labels on which an answer may rest."
    )

    def fit_examples(self, examples: TrainingExamples, seed: int) -> TreeFit:
        from sklearn.tree import DecisionTreeClassifier  # scikit-learn takes a second to import.

        total_weight = examples.weights.sum()
        classifier = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=self.depth,
            min_weight_fraction_leaf=min(self.smallest_leaf / total_weight, 0.25),
            min_impurity_decrease=min(0.5 / total_weight, 0.01),
            random_state=seed % 2**32,
        )
        tree = classifier.fit(add_missing_indicators(examples.values).T, examples.is_match, examples.weights).tree_
        node_weights = tree.weighted_n_node_samples
        probability = (tree.value[:, 0, 1] * node_weights + LEAF_PSEUDOCOUNT) / (node_weights + 2 * LEAF_PSEUDOCOUNT)
        no_split_warning = (
            "The tree found no question that tells matches from non-matches. "
            f"Label more pairs, add fields, or lower smallest_leaf (now {self.smallest_leaf:g})."
        )
        return TreeFit(
            nodes=TreeArrays.from_sklearn_tree(tree, logit(probability)),
            node_weights=node_weights.tolist(),
            warnings=[no_split_warning] if tree.node_count == 1 else [],
        )
