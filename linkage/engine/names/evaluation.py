"""Evaluates a match configuration on gold name pairs."""

from dataclasses import dataclass

import polars as pl

from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.evaluation.curve import ThresholdCurve
from linkage.engine.names.config import MatchConfig
from linkage.engine.names.gold import GoldPairs
from linkage.engine.names.matcher import DIFFERENCE_TYPES, Matcher


@dataclass(frozen=True)
class GoldEvaluation:
    scored: pl.DataFrame
    """The gold pairs with the matcher's columns. Every property derives from this frame, so only it is stored."""

    @property
    def counts(self) -> ConfusionMatrix:
        return _count_confusion(self._labelled)

    @property
    def curve(self) -> ThresholdCurve:
        return ThresholdCurve.from_scores(self._labelled["score"], self._labelled["match"])

    @property
    def false_positives(self) -> pl.DataFrame:
        """Sorted by descending score."""
        errors = self.scored.filter(pl.col("predicted") & ~pl.col("match"))
        return errors.sort("score", descending=True, maintain_order=True)

    @property
    def false_negatives(self) -> pl.DataFrame:
        return self.scored.filter(~pl.col("predicted") & pl.col("match")).sort("score", maintain_order=True)

    @property
    def breakdown(self) -> dict[str, ConfusionMatrix]:
        """The confusion counts of the pairs with each difference type. A pair can have several types, or none."""
        return {
            name: _count_confusion(self._labelled.filter(name))
            for name in DIFFERENCE_TYPES
            if self._labelled[name].any()
        }

    @property
    def _labelled(self) -> pl.DataFrame:
        return self.scored.drop_nulls("match")


def evaluate_match_config(gold: GoldPairs, config: MatchConfig) -> GoldEvaluation:
    return GoldEvaluation(gold.pairs.hstack(Matcher(gold.entity_type, config).score(gold.pairs)))


def build_scored_rows(gold: GoldPairs, evaluation: GoldEvaluation) -> pl.DataFrame:
    """Return the file's rows in their order, with the columns SCORE and PREDICTED added."""
    predicted = evaluation.scored["predicted"].replace_strict({True: "Y", False: "N"})
    return gold.rows.with_columns(SCORE=evaluation.scored["score"], PREDICTED=predicted)


def _count_confusion(scored: pl.DataFrame) -> ConfusionMatrix:
    return ConfusionMatrix.from_predictions(scored["predicted"], scored["match"])
