"""Draws a random sample of a pattern's pairs for review, and estimates the pattern's match rate from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Max

from annotations.models import OPEN_STATUSES, PatternGroup, Purpose, RequestedBy, Ruling, RulingOrigin, Status
from annotations.services.planning import patterns
from annotations.services.review import queries, queue, staleness
from annotations.services.review.run_queue import MAX_PINNED_POSITION
from linkage.engine.data.decisions import Decision
from linkage.engine.errors import InputError
from linkage.engine.evaluation.confusion import Estimate, compute_wilson_interval
from linkage.models import Run
from linkage.services.activity import log_activity
from linkage.services.runs import outputs
from linkage.services.runs.outputs import RECORD_ID_COLUMNS
from linkage.storage import files as storage

MIN_SAMPLE_SIZE, DEFAULT_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 20, 30, 1000
# A decision is recommended if the interval shows at least this fraction of the pairs to have its label.
MIN_RECOMMENDED_PURITY = 0.85


@dataclass(frozen=True)
class GroupSummary:
    group: PatternGroup
    match_count: int
    non_match_count: int
    unresolved_count: int
    """Sampled pairs that are disputed, or were ruled “cannot tell”."""
    pending_count: int
    decided_count: int
    """Pairs outside the sample that have the group's label from its rulings."""

    @property
    def answer_count(self) -> int:
        return self.match_count + self.non_match_count

    @property
    def finished_count(self) -> int:
        return self.answer_count + self.unresolved_count

    @property
    def unsampled_count(self) -> int:
        return self.group.pair_count - self.group.sample_size

    @property
    def match_rate(self) -> Estimate | None:
        """Wilson's interval, in which an unresolved pair counts against each limit."""
        lower = compute_wilson_interval(self.match_count, self.finished_count)
        upper = compute_wilson_interval(self.match_count + self.unresolved_count, self.finished_count)
        if not (lower and upper and self.answer_count):
            return None
        return Estimate(self.match_count / self.answer_count, lower.low, upper.high)

    @property
    def majority_label(self) -> bool | None:
        """The only label that the rest may get: None until the sample is finished, and if it has no majority."""
        if self.pending_count or self.finished_count < MIN_SAMPLE_SIZE:
            return None
        if 2 * max(self.match_count, self.non_match_count) <= self.finished_count:
            return None
        return self.match_count > self.non_match_count

    @property
    def is_recommended(self) -> bool:
        rate = self.match_rate
        return bool(rate and self.majority_label is not None and max(rate.low, 1 - rate.high) >= MIN_RECOMMENDED_PURITY)

    @property
    def expected_errors(self) -> Estimate | None:
        """The wrong labels among the decided pairs or, before the decision, among all pairs outside the sample."""
        is_decided = self.group.match is not None
        label, rate = self.group.match if is_decided else self.majority_label, self.match_rate
        if label is None or rate is None:
            return None
        # The mean under Jeffreys' prior, because a unanimous sample does not show that the rest has no error.
        mean_rate = (self.match_count + self.unresolved_count / 2 + 0.5) / (self.finished_count + 1)
        error_rates = (1 - mean_rate, 1 - rate.high, 1 - rate.low) if label else (mean_rate, rate.low, rate.high)
        pair_count = self.decided_count if is_decided else self.unsampled_count
        return Estimate(*(pair_count * error_rate for error_rate in error_rates))


@transaction.atomic
def draw_pattern_sample(run: Run, user: User, pattern: patterns.Pattern, sample_size: int) -> PatternGroup:
    """Freeze the open pairs with `pattern` as a group, and put a random sample of them at the front of the queue."""
    project = run.project
    project.lock_for_update()
    pairs = patterns.load_open_pairs(run, is_exact=True).filter_by_pattern(pattern)
    pairs = outputs.add_record_ids(run, pairs).select(RECORD_ID_COLUMNS)
    if len(pairs) <= sample_size:
        raise InputError(
            f"This pattern has {len(pairs):,} open pairs, so a sample of {sample_size:,} would leave none to decide."
        )
    group = project.pattern_groups.create(
        number=project.pattern_groups.aggregate(last=Max("number", default=0))["last"] + 1,
        description=patterns.describe_pattern(pattern),
        pair_count=len(pairs),
        sample_size=sample_size,
        created_by=user,
    )
    pairs = staleness.add_current_fingerprints(pairs, run.datasets).rename({"new_fingerprint": "fingerprint"})
    storage.write_frame(group.pairs_file, pairs.sample(fraction=1, shuffle=True))
    _enqueue_sample(group)
    log_activity(project, user, "drew a sample of a pattern", f"{group}: {sample_size:,} of {len(pairs):,} pairs")
    return group


@transaction.atomic
def extend_pattern_sample(group: PatternGroup, user: User, sample_size: int) -> None:
    """Grow the sample to `sample_size` pairs. A repeated request changes nothing."""
    group = lock_undecided_group(group)
    if sample_size > (max_size := min(MAX_SAMPLE_SIZE, group.pair_count)):
        raise InputError(f"The sample of {group} can have at most {max_size:,} pairs, not {sample_size:,}.")
    if sample_size > group.sample_size:
        group.sample_size = sample_size
        group.save(update_fields=["sample_size"])
        _enqueue_sample(group)
        log_activity(group.project, user, "extended the sample of a pattern", f"{group}: {sample_size:,} pairs")


def discard_pattern_group(group: PatternGroup, user: User) -> None:
    """Return the unanswered sampled pairs to the control of runs. The answered ones retain their labels."""
    project, pairs_file = group.project, group.pairs_file
    with transaction.atomic():
        group = lock_undecided_group(group)
        sample = _load_sample(group)
        queries.update_pair_positions([(0, pair_id) for pair_id in sample["id"]])
        open_pairs = sample.filter(pl.col("status").is_in([status.value for status in OPEN_STATUSES]))
        queue.withdraw_pairs(project, open_pairs["id"])
        if run := project.current_run:
            possible_matches = outputs.scan_pairs(run).filter(decision=Decision.POSSIBLE.value).collect()
            target_pairs = open_pairs.join(outputs.add_record_ids(run, possible_matches), RECORD_ID_COLUMNS, "semi")
            queue.set_requested_by(project, target_pairs["id"], RequestedBy.RUN)
        log_activity(project, user, "discarded the sample of a pattern", str(group))
        group.delete()
    storage.delete_files(pairs_file)


def lock_undecided_group(group: PatternGroup) -> PatternGroup:
    group = PatternGroup.objects.select_for_update().get(pk=group.pk)
    if group.match is not None:
        raise InputError(f"{group} has been decided. Undo that first.")
    return group


def summarize_groups(groups: Sequence[PatternGroup]) -> list[GroupSummary]:
    """`groups` must be of one project. Their samples are fetched together, not with a query each."""
    if not groups:
        return []
    project = groups[0].project
    samples = [_read_sample_ids(group) for group in groups]
    states = queue.find_queued_pairs(project, pl.concat(samples), Purpose.REVIEW, status=int, match=bool)
    rulings = Ruling.objects.filter(batch__project=project, batch__source=RulingOrigin.PATTERN).inferred()
    counts_by_batch = dict(rulings.order_by().values_list("batch").annotate(Count("pk")))
    decided_counts = dict.fromkeys((group.pk for group in groups), 0)
    batch_links = PatternGroup.batches.through.objects.filter(patterngroup__in=groups)
    for group_id, batch_id in batch_links.values_list("patterngroup", "rulingbatch"):
        decided_counts[group_id] += counts_by_batch.get(batch_id, 0)
    summaries = []
    for group, sample in zip(groups, samples, strict=True):
        counts = states.join(sample, on=RECORD_ID_COLUMNS, how="semi").select(
            match_count=pl.col("match").sum(),
            non_match_count=(~pl.col("match")).sum(),
            unresolved_count=pl.col("status").is_in([Status.DISPUTED.value, Status.UNDECIDED.value]).sum(),
            pending_count=pl.col("status").is_in([status.value for status in OPEN_STATUSES]).sum(),
        )
        summaries.append(GroupSummary(group, **counts.row(0, named=True), decided_count=decided_counts[group.pk]))
    return summaries


def _read_sample_ids(group: PatternGroup) -> pl.DataFrame:
    return storage.scan_frame(group.pairs_file).select(RECORD_ID_COLUMNS).head(group.sample_size).collect()


def _load_sample(group: PatternGroup) -> pl.DataFrame:
    return queue.find_queued_pairs(group.project, _read_sample_ids(group), Purpose.REVIEW, status=int)


def _enqueue_sample(group: PatternGroup) -> None:
    """Older groups come first, so that one sample is finished before the next is started."""
    pair_ids = queue.enqueue_pairs(group.project, _read_sample_ids(group))
    first_position = 1000 * MAX_PINNED_POSITION + group.number * MAX_SAMPLE_SIZE
    queries.update_pair_positions([(first_position + index, pair_id) for index, pair_id in enumerate(pair_ids)])
