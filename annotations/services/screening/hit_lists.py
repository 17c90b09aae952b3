"""Derives the hit list from a run and the labels. Nothing is stored per hit."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import polars as pl

from annotations.models import Screening
from annotations.services.screening.settings import get_reference_index, get_screening
from annotations.services.screening.statuses import load_pair_statuses
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.screening import hits as engine
from linkage.engine.screening.hits import IS_OPEN, HitStatus
from linkage.models import Dataset, Run
from linkage.services.datasets import records
from linkage.services.runs import comparison_store, label_overlay, outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS
from linkage.services.runs.rollback_points import get_rollback_points
from linkage.storage import files as storage

_NO_PAIRS = pl.DataFrame(schema=dict.fromkeys(RECORD_INDEX_COLUMNS, pl.Int32))


def load_hits(run: Run, screening: Screening) -> pl.DataFrame:
    """Return the columns of `select_hits` and `load_pair_statuses`, with fingerprint and is_new, in display order.

    A decided pair is listed whatever its probability, and so is a confirmed one after a change of its records.
    """
    statuses = load_pair_statuses(run)
    hits = (
        _select_run_hits(run, screening, statuses)
        .join(statuses, on=RECORD_INDEX_COLUMNS, how="left")
        .with_columns(pl.col("status").fill_null(HitStatus.OPEN.value))
        .filter(pl.col("is_hit") | ~IS_OPEN | pl.col("stale_status").eq_missing(HitStatus.CONFIRMED.value))
    )
    previous_fingerprints = hits["fingerprint"].clear()
    if previous_run := find_previous_run(run):
        previous_hits = _select_run_hits(previous_run, screening, _NO_PAIRS)
        previous_fingerprints = previous_hits.filter("is_hit")["fingerprint"]
    is_new = IS_OPEN & ~pl.col("fingerprint").is_in(previous_fingerprints.implode())
    return engine.sort_hits(hits.with_columns(is_new=is_new))


def find_previous_run(run: Run) -> Run | None:
    """Return the last result on an earlier version of the data, unless it was deleted or lacks the reference list."""
    results = run.project.runs.finished().exclude(purpose=Run.Purpose.EXPERIMENT).filter(is_held=False)
    later_datasets = run.project.datasets.all()
    for dataset in run.datasets:
        later_datasets = later_datasets.exclude(side=dataset.side, version__lte=dataset.version)
    results = results.exclude(pk__in=results.on_datasets(run.datasets)).exclude(input_datasets__in=later_datasets)
    # After a rollback, runs were not current in the order of their ids. Only the rollback points record that order.
    point = get_rollback_points(run.project).filter(run__in=results).first()
    previous_run = point.run if point else results.order_by("pk").last()
    return previous_run if previous_run and get_screening(previous_run) else None


def count_hits_by_threshold(run: Run, screening: Screening, thresholds: Sequence[float]) -> dict[float, int]:
    """Count the hits that the model and the rules would raise at each threshold, decided or not."""
    pairs = _select_pairs(run, get_reference_index(run, screening), _NO_PAIRS, min(thresholds)).filter("is_hit")
    is_rule_pair = outputs.mark_rule_pairs(run)
    return {
        threshold: len(pairs.filter(is_rule_pair | (pl.col("probability") >= threshold))) for threshold in thresholds
    }


def add_reasons(run: Run, screening: Screening, hits: pl.DataFrame) -> pl.DataFrame:
    stored = _load_hit_vectors(*_get_cache_key(run, screening)).filter(label_overlay.is_pair_in(hits))
    if len(other_pairs := hits.filter(~label_overlay.is_pair_in(stored))):
        stored = pl.concat([stored, _load_vectors(run, other_pairs)], how="diagonal_relaxed")
    return engine.add_reasons(hits, ComparisonVectors.from_frame(stored, outputs.get_run_config(run).fields))


def build_hit_table(run: Run, screening: Screening, only_new: bool = False) -> pl.DataFrame:
    hits, reference_index = load_hits(run, screening), get_reference_index(run, screening)
    hits = add_reasons(run, screening, hits.filter("is_new") if only_new else hits)
    hits = hits.with_columns(pl.col("decided_at").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
    return engine.build_hit_table(records.load_sources(run.datasets), reference_index, hits)


def _select_pairs(run: Run, reference_index: int, decided_pairs: pl.DataFrame, threshold: float) -> pl.DataFrame:
    # The pattern selects the column only if the file has it.
    probability = engine.select_hit_probability("^alone$", "probability")
    scores = storage.scan_frame(outputs.get_output_name(run, "pairs")).select(*RECORD_INDEX_COLUMNS, probability)
    return engine.select_hits(
        scores, decided_pairs, run.pair_space, reference_index, threshold, outputs.load_rules(run)
    )


def _select_run_hits(run: Run, screening: Screening, decided_pairs: pl.DataFrame) -> pl.DataFrame:
    """Most decided pairs are hits, so a decision rarely changes the key of the cache."""
    cache_key = _get_cache_key(run, screening)
    hits = _compute_run_hits(*cache_key, ())
    other_pairs = decided_pairs.select(RECORD_INDEX_COLUMNS).filter(~label_overlay.is_pair_in(hits))
    return _compute_run_hits(*cache_key, tuple(sorted(other_pairs.rows()))) if len(other_pairs) else hits


def _get_cache_key(run: Run, screening: Screening) -> tuple[Run, Hashable, int, float]:
    return run, outputs.get_output_key(run), get_reference_index(run, screening), screening.threshold


@lru_cache(maxsize=2)
def _load_hit_vectors(run: Run, output_key: Hashable, reference_index: int, threshold: float) -> pl.DataFrame:
    return _load_vectors(run, _compute_run_hits(run, output_key, reference_index, threshold, ()))


def _load_vectors(run: Run, hits: pl.DataFrame) -> pl.DataFrame:
    pairs = hits.select(RECORD_INDEX_COLUMNS)
    unsearched = storage.scan_frame(outputs.get_output_name(run, "added")).join(pairs.lazy(), on=pairs.columns)
    stored = pl.concat([comparison_store.load_stored_vectors(run, pairs), unsearched.collect()], how="diagonal_relaxed")
    return stored.unique(pairs.columns)


@lru_cache(maxsize=6)
def _compute_run_hits(
    run: Run, output_key: Hashable, reference_index: int, threshold: float, other_pairs: tuple[tuple[int, int], ...]
) -> pl.DataFrame:
    hits = _select_pairs(run, reference_index, pl.DataFrame(other_pairs, _NO_PAIRS.schema, orient="row"), threshold)
    versions = (_load_record_versions(run.datasets, hits[column]) for column in ("record", "reference"))
    return hits.with_columns(engine.compute_fingerprints(*versions))


def _load_record_versions(datasets: Sequence[Dataset], record_indices: pl.Series) -> pl.Series:
    """Return each record's id and label hash as one text."""
    versions = pl.concat(
        records.scan_records(dataset)
        .filter(pl.col("row").cast(pl.Int32).is_in((record_indices - offset).implode()))
        .select(record=pl.col("row").cast(pl.Int32) + offset, version=pl.format("{}:{}", "key", records.LABEL_HASH))
        for dataset, offset in zip(datasets, records.get_record_offsets(datasets), strict=True)
    )
    return record_indices.to_frame("record").join(versions.collect(), on="record", maintain_order="left")["version"]
