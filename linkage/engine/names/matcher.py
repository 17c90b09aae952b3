"""Scores pairs of names, from 0 to 1."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from linkage.engine.arrays import FloatArray, sigmoid
from linkage.engine.errors import InputError
from linkage.engine.names.config import EntityType, MatchConfig, TuningCorrection
from linkage.engine.names.date_comparison import DateComparison, compare_dates
from linkage.engine.names.explanation import NameExplanation
from linkage.engine.names.features import Features
from linkage.engine.names.model import NameModel, load_built_in_model
from linkage.engine.names.parsing import NameText, get_name_parser
from linkage.engine.names.word_comparison import WordComparison, compare_words

DIFFERENCE_TYPES = ("nickname", "initials", "order", "spelling", "script", "missing", "conflict")
PAIRS_PER_BATCH = 5000
# The feature name of the built-in model's log odds in a tuning correction.
BUILT_IN_FEATURE = "built_in"
# Only names with identical tokens score 1.
MAX_INEXACT_SCORE = 0.9999


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Parsing allocates many objects without cycles, and scanning them would take a fifth of the time."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Matcher:
    def __init__(
        self, entity_type: EntityType, config: MatchConfig | None = None, model: NameModel | None = None
    ) -> None:
        self.entity_type = EntityType(entity_type)
        self.config = config or MatchConfig()
        self.model = model or load_built_in_model()

    def score(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Return score, predicted and a flag per difference type for each row of name1, name2 and optional lang1,
        lang2.
        """
        parts = [pl.DataFrame(schema={"score": pl.Float64} | dict.fromkeys(DIFFERENCE_TYPES, pl.Boolean))]
        parts += map(self._score_batch, pairs.iter_slices(PAIRS_PER_BATCH))
        scored = pl.concat(parts, how="diagonal").fill_null(False)
        return scored.insert_column(1, (scored["score"] >= self.config.threshold).alias("predicted"))

    def explain(self, name1: str, name2: str, lang1: str = "", lang2: str = "") -> NameExplanation:
        """Return the score and decision for one pair, with its token alignment."""
        comparison = next(self.compare(pl.DataFrame({"name1": name1, "lang1": lang1, "name2": name2, "lang2": lang2})))
        links = comparison.get_links(is_reversed=_is_reversed((name1, lang1), (name2, lang2)))
        score = float(self.compute_scores(comparison.features)[0])
        return NameExplanation(score, score >= self.config.threshold, links, comparison.get_notes())

    def compare(self, pairs: pl.DataFrame) -> Iterator[WordComparison | DateComparison]:
        """Yield the comparisons of `pairs` in batches of PAIRS_PER_BATCH."""
        blank = pl.repeat("", pairs.height, dtype=pl.String, eager=True)
        columns = [pairs.get_column(name, default=blank).fill_null("") for name in ("name1", "lang1", "name2", "lang2")]
        for start in range(0, pairs.height, PAIRS_PER_BATCH):
            rows = zip(*(column.slice(start, PAIRS_PER_BATCH).to_list() for column in columns), strict=True)
            texts: list[NameText] = []
            for name1, lang1, name2, lang2 in rows:
                left, right = (name1, lang1), (name2, lang2)
                texts += (right, left) if _is_reversed(left, right) else (left, right)
            if self.entity_type is EntityType.DATE:
                yield compare_dates(texts, self.config)
            else:
                parser = get_name_parser(self.entity_type, self.config)
                yield compare_words(texts, parser, self.model.costs, self.config.weights)

    def compute_scores(self, features: Features) -> FloatArray:
        tuning = self.config.tuned.get(self.entity_type, TuningCorrection())
        inputs = features | {BUILT_IN_FEATURE: self.model.networks[self.entity_type].compute_log_odds(features)}
        if unknown_features := tuning.coefficients.keys() - inputs:
            raise InputError(f"tuned.{self.entity_type}.coefficients: there is no feature “{min(unknown_features)}”.")
        correction = tuning.offset + sum(
            inputs[name] * coefficient for name, coefficient in sorted(tuning.coefficients.items())
        )
        score = np.minimum(sigmoid(inputs[BUILT_IN_FEATURE] + correction).round(4), MAX_INEXACT_SCORE)
        return np.maximum(score, features["identical"]) * features["readable"]

    @pause_garbage_collection()
    def _score_batch(self, pairs: pl.DataFrame) -> pl.DataFrame:
        (comparison,) = self.compare(pairs)
        return pl.DataFrame({"score": self.compute_scores(comparison.features), **comparison.difference_types})


def _is_reversed(left: NameText, right: NameText) -> bool:
    """Pairs are compared in a canonical order, which makes the score symmetric."""
    return (left[0].casefold(), left[1]) > (right[0].casefold(), right[1])
