"""Updates the review queue from the result of a run."""

from collections.abc import Callable

import numpy as np
import polars as pl
from django.core.cache import cache
from django.db import transaction

from annotations.models import Purpose, RequestedBy, ReviewSettings, Status
from annotations.services.db.raw_sql import fetch_frame
from annotations.services.db.throttling import WRITE_BATCH_SIZE, throttle_batches
from annotations.services.review import implied_labels, queries, queue, queue_order, task_selection
from annotations.services.review.consensus import ConsensusRules
from annotations.services.review.context import load_review_context
from annotations.services.review.queries import MIN_WAITING_TO_CACHE, WAITING_CACHE_SECONDS
from annotations.services.review.synchronization import synchronize_queue
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pairs import Pairs
from linkage.hooks import QueueForecast
from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Job, Project, Run
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA, scan_pair_file
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.outputs import RECORD_ID_COLUMNS, RECORD_INDEX_COLUMNS
from linkage.storage import files as storage

# Query pairs of active learning have negative positions. Possible matches are spread from 0 to this position.
# Beyond it come those whose records are already in one cluster, since their labels rarely change anything.
MAX_CERTAINTY_POSITION = 1000
# Once the teaching pairs are answered, this many query pairs still precede the other possible matches.
MIN_ORDERED_QUERY_PAIRS = 18
# The sample of a pattern group precedes all other pairs, and no run repositions it.
MAX_PINNED_POSITION = -1_000_000
# A retraining must not rewrite a million rows, so a pair is repositioned only if it is or was a query pair, or if it
# crosses MAX_CERTAINTY_POSITION.
_POSITION, _TARGET_POSITION = pl.col("position"), pl.col("target_position")
NEEDS_REPOSITIONING = (
    (_POSITION != _TARGET_POSITION)
    & (_POSITION > MAX_PINNED_POSITION)
    & (
        (_POSITION < 0)
        | (_TARGET_POSITION < 0)
        | ((_POSITION > MAX_CERTAINTY_POSITION) != (_TARGET_POSITION > MAX_CERTAINTY_POSITION))
    )
)
UNANSWERED_STATUSES = [Status.WAITING.value, Status.RETIRED.value]
IS_ANSWERED = ~pl.col("status").is_in(UNANSWERED_STATUSES)
NEEDS_RESTORING = _TARGET_POSITION.is_not_null() & (pl.col("asked_by") == RequestedBy.NOBODY.value)
NEEDS_WITHDRAWING = (
    _TARGET_POSITION.is_null()
    & (pl.col("asked_by") == RequestedBy.RUN.value)
    & (pl.col("status") == Status.WAITING.value)
)
# The transaction that activates a run blocks votes on SQLite, so a job applies any changes beyond this number.
MAX_ATOMIC_CHANGES = 2000
QUEUE_STATE_COLUMNS = {"status": int, "asked_by": int, "position": int}
# Each run stores its target pairs in this output, so that the next run reads only the rows on which they differ.
QUEUE_LIST_NAME = "queued"


def stage_queue_update(run: Run) -> Callable[[], None]:
    """An after_run hook. Return the function that makes the run's target pairs the queue, in one transaction.

    Until that is called nothing visible changes, because pairs that have no row yet are inserted as retired.
    """
    project = run.project
    has_pending_job = project.jobs.filter(function=get_job_name(finish_queue_update), status__in=Job.ACTIVE).exists()
    settings = synchronize_queue(project).settings
    fingerprinted_pairs = _read_review_pairs(project, fingerprint__gt="")
    possible_matches = queue_order.sort_possible_matches(queue_order.load_possible_matches(run))
    target_pairs = _select_target_pairs(run, possible_matches, fingerprinted_pairs.filter(IS_ANSWERED), settings)

    deferred_count = 0
    if settings.filled_by is None:
        # The result need not wait for the rows of pairs that only `finish_queue_update` will queue.
        front_pairs = target_pairs.filter(_POSITION.rank("ordinal") <= MAX_ATOMIC_CHANGES)
        deferred_count = len(target_pairs) - len(front_pairs)
        queue.insert_pairs(project, front_pairs, Purpose.REVIEW, RequestedBy.NOBODY)
        stored_rows = _read_review_pairs(project)
    else:
        changed_pairs = _find_changed_pairs(_read_target_pairs(settings.filled_by), target_pairs)
        changed_targets = target_pairs.join(changed_pairs, on=RECORD_ID_COLUMNS, how="semi", maintain_order="left")
        queue.insert_pairs(project, changed_targets, Purpose.REVIEW, RequestedBy.NOBODY)
        changed_rows = queue.find_queued_pairs(project, changed_pairs, Purpose.REVIEW, **QUEUE_STATE_COLUMNS)
        # A pair whose votes were undone is unanswered again, and an earlier run may have been unable to withdraw it.
        stored_rows = pl.concat([changed_rows, fingerprinted_pairs.filter(~IS_ANSWERED)]).unique("id")
    storage.write_frame(outputs.get_output_name(run, QUEUE_LIST_NAME), target_pairs)
    changes = _plan_changes(stored_rows, target_pairs)

    def commit_queue_update() -> None:
        _apply_changes(synchronize_queue(project).rules, changes.head(MAX_ATOMIC_CHANGES))
        # The job of the previous run may have changed rows after they were read here.
        is_complete = len(changes) <= MAX_ATOMIC_CHANGES and not deferred_count and not has_pending_job
        ReviewSettings.objects.filter(project=project).update(filled_by=run if is_complete else None)
        if is_complete:
            transaction.on_commit(lambda: implied_labels.update_all_implied_labels(project), robust=True)
        else:
            job_queue = jobs.select_queue(len(changes) + deferred_count)
            jobs.enqueue_job(finish_queue_update, project, queue=job_queue, run_id=run.pk)

    return commit_queue_update


@register_job("review.finish_queue_update")
def finish_queue_update(progress: jobs.ProgressCallback, run_id: int) -> None:
    """Apply the changes that did not fit in the run's transaction. Stop as soon as another run is current."""
    run = Run.objects.filter(pk=run_id, project__current_run=run_id).first()
    if run is None:
        return
    target_pairs, stored_rows = _read_target_pairs(run), _read_review_pairs(run.project)
    missing_pairs = target_pairs.join(stored_rows, on=RECORD_ID_COLUMNS, how="anti", maintain_order="left")
    if len(missing_pairs):
        queue.insert_pairs(run.project, missing_pairs, Purpose.REVIEW, RequestedBy.NOBODY)
        stored_rows = _read_review_pairs(run.project)
    changes = _plan_changes(stored_rows, target_pairs)
    for batch in throttle_batches(changes.iter_slices(WRITE_BATCH_SIZE)):
        rules = synchronize_queue(run.project).rules
        with transaction.atomic():
            if run.project.lock_for_update().current_run_id != run_id:
                return
            _apply_changes(rules, batch)
    with transaction.atomic():
        if run.project.lock_for_update().current_run_id == run_id:
            ReviewSettings.objects.filter(project=run.project).update(filled_by=run)
    implied_labels.update_all_implied_labels(run.project)


def forecast_queue(run: Run, possible_matches: pl.DataFrame) -> QueueForecast:
    """The forecast_queue hook: count the open review pairs that `stage_queue_update` would leave."""
    project, context = run.project, load_review_context(run.project)
    fingerprinted_pairs = project.queued_pairs.filter(purpose=Purpose.REVIEW, fingerprint__gt="")
    answered_pairs = fetch_frame(fingerprinted_pairs.exclude(status__in=UNANSWERED_STATUSES), **PAIR_KEY_SCHEMA)
    query_pairs = _select_query_pairs(run, possible_matches, answered_pairs, context.settings)
    other_pairs = possible_matches.select(RECORD_INDEX_COLUMNS).filter(~label_overlay.is_pair_in(query_pairs))
    target_pairs = pl.concat([query_pairs.select(RECORD_INDEX_COLUMNS), other_pairs], how="vertical_relaxed")
    waiting_count = _count_waiting_pairs(run, target_pairs, answered_pairs)
    votes_needed = context.rules.votes_needed
    started_pairs = project.queued_pairs.filter(purpose=Purpose.REVIEW, status=Status.STARTED)
    settings = context.settings
    inputs = (
        outputs.get_output_key(run),
        possible_matches.hash_rows().sum(),
        settings.list_pairs,
        settings.combine_pairs,
    )
    cache_key = f"grouped:{hash(inputs)}"
    if (grouped_count := cache.get(cache_key)) is None:
        cache.set(cache_key, grouped_count := _estimate_grouped_pairs(run, possible_matches, settings))
    return QueueForecast(
        pair_count=waiting_count + started_pairs.count(),
        vote_count=waiting_count * votes_needed + started_pairs.count_missing_votes(votes_needed),
        grouped_count=grouped_count,
    )


def _count_waiting_pairs(run: Run, target_pairs: pl.DataFrame, answered_pairs: pl.DataFrame) -> int:
    """A run does not withdraw requested pairs. If those are very many, one that is also a target counts twice."""
    project, excluded_pairs = run.project, answered_pairs
    filters = {"status": Status.WAITING, "asked_by": RequestedBy.REQUEST}
    cache_key = f"requested:{project.pk}"
    requested_count = cache.get(cache_key) or project.queued_pairs.filter(purpose=Purpose.REVIEW, **filters).count()
    if requested_count >= MIN_WAITING_TO_CACHE:
        cache.add(cache_key, requested_count, WAITING_CACHE_SECONDS)
    else:
        excluded_pairs = pl.concat([answered_pairs, _read_review_pairs(project, **filters).select(RECORD_ID_COLUMNS)])
    is_excluded = label_overlay.is_pair_in(label_overlay.add_record_indices(run, excluded_pairs))
    return target_pairs.select((~is_excluded).sum()).item() + requested_count


def _estimate_grouped_pairs(run: Run, possible_matches: pl.DataFrame, settings: ReviewSettings) -> int:
    """Count the other pairs of the records that `possible_matches` connect. It is exact if they fit on one screen."""
    pair_space, pairs = run.pair_space, Pairs.from_frame(possible_matches)
    component_ids = find_connected_components(pair_space.record_count, pairs)
    queued_counts = np.bincount(component_ids[pairs.left], minlength=pair_space.record_count)
    min_pair_count = task_selection.MIN_GROUP_PAIRS if settings.list_pairs else 2
    is_large = queued_counts >= min_pair_count
    record_counts = pair_space.count_records_by_source(component_ids)[:, is_large]
    screen_shares = np.minimum(1, task_selection.MAX_TASK_RECORDS / record_counts.sum(axis=0))
    added_counts = pair_space.count_pairs(record_counts) * screen_shares - queued_counts[is_large]
    # Records of one duplicate-free source compete in picks, which add no pair.
    is_group = (record_counts[pair_space.is_duplicate_free] <= 1).all(axis=0)
    return round(added_counts[is_group].clip(0).sum()) if settings.combine_pairs else 0


def _read_review_pairs(project: Project, **filters: object) -> pl.DataFrame:
    return queue.read_pair_frame(project.queued_pairs.filter(purpose=Purpose.REVIEW, **filters), **QUEUE_STATE_COLUMNS)


def _read_target_pairs(run: Run) -> pl.DataFrame:
    return scan_pair_file(run.project, outputs.get_output_name(run, QUEUE_LIST_NAME)).collect()


def _find_changed_pairs(previous_targets: pl.DataFrame, target_pairs: pl.DataFrame) -> pl.DataFrame:
    targets = target_pairs.rename({"position": "target_position"})
    pairs = previous_targets.join(targets, on=RECORD_ID_COLUMNS, how="full", coalesce=True)
    return pairs.filter(_POSITION.is_null() | _TARGET_POSITION.is_null() | NEEDS_REPOSITIONING).select(
        RECORD_ID_COLUMNS
    )


def _plan_changes(stored_rows: pl.DataFrame, target_pairs: pl.DataFrame) -> pl.DataFrame:
    """Return id and target_position (null if not a target) of each row to change, the front of the queue first."""
    rows = stored_rows.join(target_pairs.rename({"position": "target_position"}), on=RECORD_ID_COLUMNS, how="left")
    rows = rows.filter(NEEDS_RESTORING | NEEDS_WITHDRAWING | NEEDS_REPOSITIONING)
    return rows.sort(pl.min_horizontal(_POSITION, _TARGET_POSITION), "id").select("id", _TARGET_POSITION)


def _apply_changes(rules: ConsensusRules, changes: pl.DataFrame) -> None:
    """Must be called in a transaction. Rows are locked and read again, as they may have been answered or requested."""
    states = pl.DataFrame(queries.lock_queue_states(changes["id"]), {"id": int} | QUEUE_STATE_COLUMNS, orient="row")
    rows = states.join(changes, on="id")
    queries.update_pair_positions(rows.filter(NEEDS_REPOSITIONING).select(_TARGET_POSITION, "id").rows())
    for condition, requested_by in (NEEDS_RESTORING, RequestedBy.RUN), (NEEDS_WITHDRAWING, RequestedBy.NOBODY):
        if pair_ids := rows.filter(condition)["id"].to_list():
            queue.update_locked_pairs(rules, pair_ids, requested_by)


def _select_target_pairs(
    run: Run, possible_matches: pl.DataFrame, answered_pairs: pl.DataFrame, settings: ReviewSettings
) -> pl.DataFrame:
    """Return the pair key and position of the best query pairs, and then of `possible_matches` in their order."""
    query_pairs = _select_query_pairs(run, possible_matches, answered_pairs, settings).select(
        *RECORD_ID_COLUMNS, position=pl.int_range(-pl.len().cast(pl.Int64), 0)
    )
    cluster_ids = outputs.scan_clusters(run).select("entity").collect().to_series()
    is_clustered = cluster_ids.gather(possible_matches["left"]) == cluster_ids.gather(possible_matches["right"])
    position = MAX_CERTAINTY_POSITION * pl.int_range(pl.len()) // pl.len()
    possible_matches = outputs.add_record_ids(run, possible_matches).select(
        *RECORD_ID_COLUMNS, position=position + is_clustered.cast(pl.Int64) * (MAX_CERTAINTY_POSITION + 1)
    )
    other_pairs = possible_matches.join(query_pairs, on=RECORD_ID_COLUMNS, how="anti").sort(RECORD_ID_COLUMNS)
    return pl.concat([query_pairs, other_pairs])


def _select_query_pairs(
    run: Run, possible_matches: pl.DataFrame, answered_pairs: pl.DataFrame, settings: ReviewSettings
) -> pl.DataFrame:
    """Return the rows of `scan_query_pairs` that go to the front of the queue."""
    max_teaching_pairs = max(0, settings.teaching_pairs - len(answered_pairs))
    query_pairs = outputs.scan_query_pairs(run).collect()
    is_possible = label_overlay.is_pair_in(possible_matches.filter(label_overlay.is_pair_in(query_pairs)))
    rank = pl.int_range(pl.len())
    return query_pairs.join(answered_pairs, on=RECORD_ID_COLUMNS, how="anti", maintain_order="left").filter(
        (rank < max_teaching_pairs) | (is_possible & (rank < MIN_ORDERED_QUERY_PAIRS))
    )
