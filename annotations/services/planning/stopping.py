"""Estimates the errors that remain in the current result, and how many of them further review would remove."""

from dataclasses import astuple, dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from annotations.models import OPEN_STATUSES, Purpose
from annotations.services.planning import samples
from annotations.services.planning.pair_states import load_pair_states, load_snapshot_pair_states
from annotations.services.results.entities import CurrentResult
from annotations.services.results.recent_entities import load_large_result
from annotations.services.review.context import ReviewContext
from annotations.services.review.queue import read_pair_frame
from linkage.engine.arrays import FloatArray
from linkage.engine.data.decisions import Decision
from linkage.engine.evaluation.calibration import fit_calibration
from linkage.engine.evaluation.confusion import Estimate
from linkage.models import Run
from linkage.services.entities import snapshots
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.outputs import RECORD_ID_COLUMNS
from linkage.storage import files as storage

# The forecast reads only this many pairs from the front of the queue, which is more than a day of work.
MAX_FORECAST_PAIRS = 5000
# Stopping is recommended once the rest of the queue is expected to raise F1 by less than this.
MIN_F1_GAIN = 0.002
CACHE_NAME = "remaining-errors.json"


@dataclass(frozen=True)
class ReviewStep:
    hours: float
    pair_count: int
    removed_errors: float

    @property
    def duration(self) -> timedelta:
        return timedelta(hours=self.hours)


@dataclass(frozen=True)
class StoppingEstimate:
    """An error is a wrong decision on a pair. A possible match counts as no match until it has a label."""

    matched_count: int
    possible_count: int
    possible_errors: Estimate
    """The true matches among the possible matches."""
    best_guess_errors: float
    """The errors if each possible match were given its more probable label instead of being reviewed."""
    calibration_label_count: int
    bulk_count: int
    bulk_errors: float
    model_errors: float
    """The model's own expectation for the unlabelled pairs that it has decided."""
    cumulative_hours: FloatArray
    """For each prefix of the queue, starting with the empty one, the time that it takes."""
    cumulative_removed_errors: FloatArray

    @property
    def total_hours(self) -> float:
        return float(self.cumulative_hours[-1])

    @property
    def is_truncated(self) -> bool:
        return len(self.cumulative_hours) > MAX_FORECAST_PAIRS

    @property
    def worthwhile_pair_count(self) -> int:
        """The length of the shortest prefix of the queue after which review would gain less than `MIN_F1_GAIN`."""
        removed_errors = self.cumulative_removed_errors
        removable_errors = max(self.possible_errors.value * self.is_truncated, removed_errors[-1])
        # Near an F1 of 1, each missed match costs half of its share of all matches.
        tolerated_errors = 2 * MIN_F1_GAIN * (self.matched_count + removable_errors)
        return int(np.count_nonzero(removable_errors - removed_errors[:-1] > tolerated_errors))

    @property
    def worthwhile_step(self) -> ReviewStep:
        return self.forecast_review(float(self.cumulative_hours[self.worthwhile_pair_count]))

    def forecast_review(self, hours: float) -> ReviewStep:
        """Return the longest prefix of the queue that takes at most `hours`."""
        pair_count = int(np.searchsorted(self.cumulative_hours, hours + 1e-9, side="right")) - 1
        return ReviewStep(min(hours, self.total_hours), pair_count, float(self.cumulative_removed_errors[pair_count]))


def estimate_remaining_errors(context: ReviewContext, run: Run, seconds_per_vote: float) -> StoppingEstimate:
    """In a large project, the estimate may lack the newest labels."""
    result = load_large_result(run)
    errors = load_snapshot_errors(result) if result else _compute_errors(run, load_pair_states(run))
    decided_groups = samples.summarize_groups(list(run.project.pattern_groups.exclude(match=None)))
    missing_votes = np.maximum(context.rules.votes_needed - np.array(errors["votes_counted"], int), 1)
    return StoppingEstimate(
        **errors["totals"],
        possible_errors=Estimate(*errors["possible_errors"]),
        bulk_count=sum(summary.decided_count for summary in decided_groups),
        bulk_errors=sum(summary.expected_errors.value for summary in decided_groups if summary.expected_errors),
        cumulative_hours=np.cumulative_sum(missing_votes, include_initial=True) * seconds_per_vote / 3600,
        cumulative_removed_errors=np.cumulative_sum(np.array(errors["error_probability"]), include_initial=True),
    )


def load_snapshot_errors(result: CurrentResult) -> dict[str, Any]:
    """Return `_compute_errors` under the labels of the snapshot, with which it is cached."""
    name = snapshots.get_cache_name(result.snapshot, CACHE_NAME)
    return storage.read_cached_json(name, lambda: _compute_errors(result.run, load_snapshot_pair_states(result)))


def _compute_errors(run: Run, states: pl.DataFrame) -> dict[str, Any]:
    """Return the parts of a `StoppingEstimate` that read every pair, with the columns of `_load_queue_front`."""
    thresholds = outputs.get_run_thresholds(run)
    is_in_band = pl.col("probability").is_between(thresholds.lower, thresholds.upper, closed="none")
    labels = states.filter(is_in_band, is_inferred=False)
    calibration = fit_calibration(labels["probability"].to_numpy(), labels["match"].to_numpy())
    # Only possible matches are calibrated, because the labels say little about pairs outside that band.
    possible_matches = states.filter(decision=Decision.POSSIBLE.value)
    match_probability = calibration.correct(possible_matches["conditioned_probability"].to_numpy())
    is_matched, probability = pl.col("decision") == Decision.MATCHED.value, pl.col("conditioned_probability")
    is_decided_by_model = pl.col("match").is_null() & (pl.col("decision") != Decision.POSSIBLE.value)
    model_errors = pl.when(is_matched).then(1 - probability).otherwise(probability).filter(is_decided_by_model).sum()
    # `states` omits only improbable pairs, whose probabilities still add up.
    total_probability = outputs.scan_pairs(run).select(pl.col("probability").sum()).collect().item()
    omitted_errors = max(total_probability - states["probability"].sum(), 0)
    queued_pairs = _load_queue_front(run, possible_matches.with_columns(error_probability=match_probability))
    possible_errors = calibration.estimate_match_count(possible_matches["conditioned_probability"].to_numpy())
    totals = {
        "matched_count": states.select(is_matched.sum()).item(),
        "possible_count": len(possible_matches),
        "best_guess_errors": float(np.minimum(match_probability, 1 - match_probability).sum()),
        "calibration_label_count": len(labels),
        "model_errors": states.select(model_errors).item() + omitted_errors,
    }
    return {"totals": totals, "possible_errors": astuple(possible_errors)} | queued_pairs.to_dict(as_series=False)


def _load_queue_front(run: Run, possible_matches: pl.DataFrame) -> pl.DataFrame:
    """Return the first open review pairs in queue order, with votes_counted and error_probability."""
    open_pairs = run.project.queued_pairs.filter(purpose=Purpose.REVIEW, status__in=OPEN_STATUSES)
    pairs = read_pair_frame(open_pairs.order_by("status", "position")[:MAX_FORECAST_PAIRS], votes_counted=int)
    indexed_pairs = label_overlay.add_record_indices(run, pairs)
    probable_pairs = possible_matches.filter(label_overlay.is_pair_in(indexed_pairs))
    pairs = pairs.join(outputs.add_record_ids(run, probable_pairs), RECORD_ID_COLUMNS, "left", maintain_order="left")
    return pairs.select("votes_counted", pl.col("error_probability").fill_null(0))
