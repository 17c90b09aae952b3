"""Chart data of fitted models. The run page renders each of these types, so a plug-in needs no template."""

from collections.abc import Sequence
from dataclasses import dataclass

from linkage.engine.comparing.fields import Field


@dataclass(frozen=True)
class MatchWeights:
    """The m and u probabilities of each field's levels, from closest agreement to disagreement."""

    fields: Sequence[Field]
    m: Sequence[Sequence[float]]
    u: Sequence[Sequence[float]]


@dataclass(frozen=True)
class TreeNode:
    """A node of a decision tree. A leaf has no `question`."""

    probability: float
    example_weight: float
    question: str = ""
    yes: TreeNode | None = None
    no: TreeNode | None = None


@dataclass(frozen=True)
class NamedValues:
    """Named numbers, such as coefficients, importances or a cluster's centre."""

    title: str
    values: dict[str, float]
    note: str = ""
    axis_max: float | None = None
    """The maximum of the axis, for charts that share one scale."""


ModelDiagnostic = MatchWeights | TreeNode | NamedValues
