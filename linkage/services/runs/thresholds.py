"""Forecasts the effect of other thresholds on a finished run, with the functions that a run itself uses."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import polars as pl

from linkage import hooks
from linkage.engine.clustering.resolution import decide_pairs
from linkage.engine.data.decisions import Decision, Thresholds
from linkage.engine.data.pairs import Labels, Pairs
from linkage.models import Run
from linkage.services.runs import outputs
from linkage.services.runs.label_overlay import get_min_relevant_probability, load_frozen_labels
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS


@dataclass(frozen=True)
class ThresholdForecast:
    """The counts exclude labelled pairs. The errors are expected values, as accurate as the model's calibration."""

    matched_count: int
    possible_count: int
    unmatched_count: int
    false_matches: float
    missed_matches: float
    queue: hooks.QueueForecast


def forecast_thresholds(run: Run, thresholds: Thresholds) -> ThresholdForecast:
    totals, possible_matches = _decide_pairs(run, outputs.get_output_key(run), thresholds)
    return ThresholdForecast(**totals, queue=hooks.forecast_queue(run, possible_matches))


@lru_cache(maxsize=4)
def _decide_pairs(run: Run, output_key: Hashable, thresholds: Thresholds) -> tuple[dict[str, Any], pl.DataFrame]:
    """Return the fields of the forecast that do not depend on the queue, and the possible matches."""
    min_probability = get_min_relevant_probability(thresholds)
    pairs, labels, negligible_count, negligible_sum = _load_relevant_pairs(run, output_key, min_probability)
    decision, conditioned_probability = decide_pairs(
        run.pair_space,
        Pairs.from_frame(pairs),
        pairs["probability"].to_numpy(),
        labels,
        thresholds,
        review_enabled=True,
        rules=outputs.load_rules(run),
    )
    pairs = pairs.with_columns(decision=decision, probability=conditioned_probability).filter(labelled=False)
    matched, possible, unmatched = (
        pairs.filter(decision=value.value) for value in (Decision.MATCHED, Decision.POSSIBLE, Decision.UNMATCHED)
    )
    totals = {
        "matched_count": len(matched),
        "possible_count": len(possible),
        "unmatched_count": len(unmatched) + negligible_count,
        "false_matches": float((1 - matched["probability"]).sum()),
        "missed_matches": float(unmatched["probability"].sum()) + negligible_sum,
    }
    return totals, possible.select(RECORD_INDEX_COLUMNS)


@lru_cache(maxsize=2)
def _load_relevant_pairs(
    run: Run, output_key: Hashable, min_probability: float
) -> tuple[pl.DataFrame, Labels, int, float]:
    """Return the sorted pairs that can be matches, the run's labels, and the count and probability sum of the others.

    Each keystroke asks for another forecast.
    """
    probability = pl.col("probability")
    is_negligible = (probability < min_probability) & ~pl.col("labelled") & ~outputs.mark_rule_pairs(run)
    negligible_totals = outputs.scan_pairs(run).filter(is_negligible).select(pl.len(), probability.sum())
    negligible_count, negligible_sum = negligible_totals.collect().row(0)
    pairs = outputs.scan_pairs(run).filter(~is_negligible).sort(RECORD_INDEX_COLUMNS).collect()
    return pairs, load_frozen_labels(run), negligible_count, negligible_sum
