from typing import Annotated, Literal, Self

import pydantic

from linkage.engine.arrays import FloatArray
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.data.decisions import Thresholds
from linkage.engine.deciding.cut import Cut
from linkage.engine.deciding.model import Fitted

Cost = Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]


class CostCut(Cut):
    """By costs: gives each pair the decision with the lowest expected cost, in any unit that you like."""

    method: Literal["costs"] = "costs"
    needs_probabilities = False
    false_match: Cost = pydantic.Field(10, title="Calling a non-match matched")
    missed_match: Cost = pydantic.Field(5, title="Calling a match unmatched")
    reviewed_match: Cost = pydantic.Field(1, title="Reviewing a match")
    reviewed_non_match: Cost = pydantic.Field(1, title="Reviewing a non-match")
    right_match: Cost = pydantic.Field(0, title="Calling a match matched")
    right_non_match: Cost = pydantic.Field(0, title="Calling a non-match unmatched")

    @pydantic.model_validator(mode="after")
    def validate_cost_order(self) -> Self:
        for error, review, correct in (
            ("missed_match", "reviewed_match", "right_match"),
            ("false_match", "reviewed_non_match", "right_non_match"),
        ):
            error_cost, review_cost, correct_cost = (getattr(self, name) for name in (error, review, correct))
            if error_cost <= correct_cost:
                raise ValueError(f"{error} ({error_cost:g}) must cost more than {correct} ({correct_cost:g})")
            if review_cost < correct_cost:
                raise ValueError(f"{review} ({review_cost:g}) must not cost less than {correct} ({correct_cost:g})")
        return self

    def thresholds(self, evidence: ComparisonData, probability: FloatArray, fitted: Fitted) -> Thresholds:
        if self.reviewed_match < self.missed_match and self.reviewed_non_match < self.false_match:
            lower = compute_break_even_probability(
                self.reviewed_non_match - self.right_non_match, self.missed_match - self.reviewed_match
            )
            upper = compute_break_even_probability(
                self.false_match - self.reviewed_non_match, self.reviewed_match - self.right_match
            )
            if lower < upper:
                return Thresholds(lower, upper)
        threshold = compute_break_even_probability(
            self.false_match - self.right_non_match, self.missed_match - self.right_match
        )
        return Thresholds(threshold, threshold)


def compute_break_even_probability(loss: float, gain: float) -> float:
    """Return the match probability at which two decisions have equal expected cost.

    The higher decision costs `loss` more for a non-match, and `gain` less for a match. This is the TAILOR paper's
    R ≥ K · loss / gain, since R / K is the odds of a match.
    """
    return loss / (loss + gain)
