"""Loads a project's labels as data frames."""

from collections.abc import Collection

import polars as pl
from django.db.models import Expression, F, IntegerField, QuerySet
from django.db.models.functions import Cast, Coalesce

from annotations.models import INFERRED_ORIGINS, Purpose, QueuedPair, Ruling, Status
from annotations.services.db.raw_sql import fetch_frame
from annotations.services.db.throttling import BATCH_SIZE
from annotations.services.review.queue import read_pair_frame
from annotations.services.review.staleness import find_changed_pairs
from annotations.services.review.synchronization import synchronize_queue
from linkage.models import Project, Run
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA
from linkage.services.entities import snapshots
from linkage.services.runs.outputs import RECORD_ID_COLUMNS

VOTES_ORIGIN = "votes"
GOLD_PURPOSES = (Purpose.REVIEW, Purpose.AUDIT)
_STATE = pl.col("state")
IS_INFERRED = pl.col("source").is_in([origin.value for origin in INFERRED_ORIGINS])


def load_labels(project: Project, purpose: Purpose = Purpose.REVIEW) -> pl.DataFrame:
    """Return pair (the `QueuedPair` id), the pair key, match, stale and source, in order of the record ids.

    A label is stale if one of its records has changed or was removed. `source` is "votes" or a `RulingOrigin`.
    """
    return _load_unsorted_labels(project, purpose).sort(RECORD_ID_COLUMNS)


def _load_unsorted_labels(project: Project, purpose: Purpose) -> pl.DataFrame:
    labelled_pairs = _get_answered_pairs(project, purpose).exclude(match=None, stale_match=None)
    state = Coalesce(Cast("match", IntegerField()), 2 + Cast("stale_match", IntegerField()))
    codes = _fetch_label_codes(labelled_pairs, state)
    labels = add_record_ids(project, codes.with_columns(match=_STATE % 2 == 1, stale=_STATE >= 2), purpose)
    labels = labels.select("pair", *RECORD_ID_COLUMNS, "match", "stale")
    current_labels, stale_labels = labels.filter(stale=False), labels.filter(stale=True)
    parts = add_label_origins(project, current_labels), _add_stale_label_origins(project, stale_labels)
    return pl.concat(parts)


def add_label_origins(project: Project, labels: pl.DataFrame) -> pl.DataFrame:
    """Add the column `source` to `labels`, which must have the column `pair`."""
    rulings = Ruling.objects.filter(batch__project=project).effective()
    return _join_origins(labels, fetch_frame(rulings, pair=int, batch__source=str))


def load_effective_labels(project: Project) -> pl.DataFrame:
    """Return pair and match of the labels that constrain the entities, in order of the pair ids."""
    codes = _fetch_label_codes(_get_answered_pairs(project).filter(match__isnull=False), Cast("match", IntegerField()))
    return codes.select("pair", match=_STATE == 1)


def _fetch_label_codes(pairs: QuerySet[QueuedPair], state: Expression) -> pl.DataFrame:
    """Return pair and `state`, which is from 0 to 3. One integer takes half as long to fetch as two columns."""
    codes = fetch_frame(pairs.annotate(code=4 * F("id") + state), code=int)
    return codes.sort("code").select(pair=pl.col("code") // 4, state=pl.col("code") % 4)


def add_record_ids(project: Project, labels: pl.DataFrame, purpose: Purpose = Purpose.REVIEW) -> pl.DataFrame:
    """Add the pair key to rows with `pair`. Only those that the latest snapshot lacks are fetched."""
    known_ids = pl.DataFrame(schema={"pair": int} | PAIR_KEY_SCHEMA)
    # An imported snapshot has no digest, and its pair ids are those of another database.
    if len(labels) > BATCH_SIZE and (snapshot := snapshots.get_latest_snapshot(project)) and snapshot.labels_stamp:
        known_ids = snapshots.scan_snapshot_table(snapshot, "labels").select(known_ids.columns).collect()
    pair_ids = labels.join(known_ids, on="pair", how="anti")["pair"].to_list()
    is_few = len(pair_ids) <= BATCH_SIZE
    pairs = QueuedPair.objects.filter(pk__in=pair_ids) if is_few else _get_answered_pairs(project, purpose)
    fetched_ids = read_pair_frame(pairs).rename({"id": "pair"})
    record_ids = pl.concat([known_ids, fetched_ids]) if is_few else fetched_ids
    return labels.join(record_ids, on="pair", maintain_order="left")


def load_training_labels(project: Project, excluded_pair_ids: Collection[int] = ()) -> pl.DataFrame:
    """Return the pair key and match of the labels that a run is trained on and constrained by.

    Inferred labels are excluded. They reach the entities through `load_effective_labels`.
    """
    labels = load_labels(project).filter(~pl.col("stale"), ~IS_INFERRED, ~pl.col("pair").is_in(excluded_pair_ids))
    return labels.select(*RECORD_ID_COLUMNS, "match")


def prepare_run_labels(run: Run) -> pl.DataFrame:
    """The load_labels hook. It first accounts for votes that were concurrent with an upload or a change of settings."""
    synchronize_queue(run.project, force=True)
    return load_training_labels(run.project, find_pairs_stale_in(run))


def find_pairs_stale_in(run: Run) -> list[int]:
    """Return the ids of the pairs whose labels become stale when the run's held datasets are released."""
    has_held_dataset = any(dataset.is_held for dataset in run.datasets)
    return find_changed_pairs(run.project, run.datasets)["id"].to_list() if has_held_dataset else []


def load_gold_labels(project: Project) -> pl.DataFrame:
    """Return the pair key, match, source and held_out (excluded from training), once per labelled pair.

    For a pair with both a review label and an audit label, the review label is returned, because runs obey it.
    Inferred labels are excluded.
    """
    labels = pl.concat(
        _load_unsorted_labels(project, purpose)
        .filter(~pl.col("stale"), ~IS_INFERRED)
        .with_columns(held_out=purpose == Purpose.AUDIT)
        for purpose in GOLD_PURPOSES
    )
    return labels.unique(RECORD_ID_COLUMNS, keep="first").drop("pair", "stale").sort(RECORD_ID_COLUMNS)


def count_gold_labels(project: Project) -> int:
    labelled_pairs = project.queued_pairs.filter(purpose__in=GOLD_PURPOSES, fingerprint__gt="", match__isnull=False)
    inferred_pairs = Ruling.objects.filter(batch__project=project).inferred().values("pair")
    return labelled_pairs.exclude(pk__in=inferred_pairs).values(*RECORD_ID_COLUMNS).distinct().count()


def load_undecided_pairs(project: Project) -> pl.DataFrame:
    """Return the pair key and held_out of the pairs that were ruled “cannot tell”, review pairs first."""
    pairs = read_pair_frame(
        project.queued_pairs.filter(purpose__in=GOLD_PURPOSES, status=Status.UNDECIDED), purpose=int
    )
    return pairs.sort("purpose").select(*RECORD_ID_COLUMNS, held_out=pl.col("purpose") == Purpose.AUDIT.value)


def _add_stale_label_origins(project: Project, labels: pl.DataFrame) -> pl.DataFrame:
    """The origin of a stale label is the last ruling with its answer that was not undone, or else the votes."""
    rulings = Ruling.objects.filter(batch__project=project, batch__undone_at=None, pair__stale_match=F("match"))
    origins = fetch_frame(
        rulings.order_by("batch", "id") if len(labels) else rulings.none(), pair=int, batch__source=str
    )
    return _join_origins(labels, origins)


def _join_origins(labels: pl.DataFrame, origins: pl.DataFrame) -> pl.DataFrame:
    labels = labels.join(origins.unique("pair", keep="last"), on="pair", how="left")
    return labels.with_columns(pl.col("source").fill_null(VOTES_ORIGIN))


def _get_answered_pairs(project: Project, purpose: Purpose = Purpose.REVIEW) -> QuerySet[QueuedPair]:
    return project.queued_pairs.filter(purpose=purpose, fingerprint__gt="")
