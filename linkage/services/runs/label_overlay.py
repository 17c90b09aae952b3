"""Applies the project's current labels to a finished run, without waiting for a retraining."""

import polars as pl

from linkage.engine.clustering.label_conflicts import find_label_conflicts
from linkage.engine.clustering.resolution import Clustering, decide_pairs, resolve_entities
from linkage.engine.data.decisions import Thresholds
from linkage.engine.data.pairs import Labels, Pairs
from linkage.models import Dataset, Run
from linkage.services.datasets import records
from linkage.services.datasets.pair_keys import RECORD_KEY_COLUMNS
from linkage.services.runs import outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS

# Labels raise an unlabelled pair's probability at most tenfold, so pairs well below the lower threshold stay unmatched.
MAX_PROBABILITY_GAIN = 10
# Below this probability, a pair is not among the tied competitors that go to review either.
MIN_TIED_PROBABILITY = 0.001


def get_min_relevant_probability(thresholds: Thresholds) -> float:
    """Return the probability below which an unlabelled pair is unmatched under any labels, and need not be loaded."""
    return min(thresholds.lower / MAX_PROBABILITY_GAIN, MIN_TIED_PROBABILITY)


def add_record_indices(run: Run, pairs: pl.DataFrame) -> pl.DataFrame:
    """Add left and right to pair keys, dropping pairs with a record that the run's datasets lack."""
    sides, record_ids = (pl.concat(pairs[name] for name in names) for names in zip(*RECORD_KEY_COLUMNS, strict=True))
    indices = _scan_record_indices(run, sides, record_ids)
    indexed = pairs.with_columns(left=indices[: len(pairs)], right=indices[len(pairs) :]).drop_nulls(
        RECORD_INDEX_COLUMNS
    )
    return indexed.with_columns(
        left=pl.min_horizontal(RECORD_INDEX_COLUMNS), right=pl.max_horizontal(RECORD_INDEX_COLUMNS)
    )


def is_pair_in(pairs: pl.DataFrame) -> pl.Expr:
    """Return the condition that a row (left, right) is among `pairs`. It is several times faster than a join."""
    packed = pl.col("left").cast(pl.Int64) * 2**32 + pl.col("right")
    return packed.is_in(pairs.select(packed).to_series().implode())


def load_frozen_labels(run: Run) -> Labels:
    """Return the run's labels, without those on a record that its datasets lack."""
    labels = add_record_indices(run, outputs.scan_frozen_labels(run).collect()).sort(RECORD_INDEX_COLUMNS)
    return build_labels(labels)


def _scan_record_indices(run: Run, sides: pl.Series, record_ids: pl.Series) -> pl.Series:
    record_indices = pl.Series(dtype=pl.Int32).clear(len(record_ids))
    for dataset, record_range in zip(run.datasets, run.pair_space.record_ranges, strict=True):
        if len(rows := (sides == dataset.side).arg_true()):
            record_indices.scatter(rows, _scan_row_indices(dataset, record_ids.gather(rows)) + record_range.start)
    return record_indices


def _scan_row_indices(dataset: Dataset, requested_ids: pl.Series) -> pl.Series:
    """Scan the ids once. Unlike `records.find_row_indices` this builds no sorted index, which a job would use once."""
    record_ids = records.load_record_ids(dataset)
    rows = record_ids.is_in(requested_ids.implode()).arg_true()
    return requested_ids.replace_strict(record_ids.gather(rows), rows, default=None, return_dtype=pl.Int32).cast(
        pl.Int32
    )


def find_relabelled_records(run: Run, labels: pl.DataFrame) -> pl.Series:
    """Return the record indices of the labels that were added, changed or revoked since the run froze its own."""
    frozen = outputs.scan_frozen_labels(run).collect()
    added = labels.join(frozen, on=frozen.columns, how="anti")
    revoked = add_record_indices(run, frozen.join(labels, on=frozen.columns, how="anti"))
    return pl.concat(changed[column] for changed in (added, revoked) for column in RECORD_INDEX_COLUMNS)


def load_scored_or_labelled_pairs(
    run: Run, labels: pl.DataFrame, record_indices: pl.Series | None = None, min_probability: float = 0
) -> pl.DataFrame:
    """Return left, right, probability and match (the label, or null) of each pair that is labelled, probable
    or matched by a rule.

    If `record_indices` is given, only pairs within those records are returned.
    """
    is_selected = (
        pl.lit(True)
        if record_indices is None
        else pl.all_horizontal(pl.col(RECORD_INDEX_COLUMNS).is_in(record_indices.implode()))
    )
    scored = (
        outputs.scan_pairs(run)
        .select(*RECORD_INDEX_COLUMNS, "probability")
        .filter((pl.col("probability") >= min_probability) | outputs.mark_rule_pairs(run), is_selected)
    )
    return scored.collect().join(
        labels.select(*RECORD_INDEX_COLUMNS, "match").filter(is_selected),
        on=RECORD_INDEX_COLUMNS,
        how="full",
        coalesce=True,
    )


def decide_under_labels(run: Run, labels: pl.DataFrame) -> pl.DataFrame:
    """Return a superset of the matched, possible and labelled pairs, sorted, without clustering them.

    The columns are those of `load_scored_or_labelled_pairs`, with decision and conditioned_probability.
    """
    thresholds = outputs.get_run_thresholds(run)
    min_probability = get_min_relevant_probability(thresholds)
    pairs = load_scored_or_labelled_pairs(run, labels, None, min_probability).sort(RECORD_INDEX_COLUMNS)
    decision, conditioned_probability = decide_pairs(
        run.pair_space,
        Pairs.from_frame(pairs),
        pairs["probability"].fill_null(0).to_numpy(),
        build_labels(pairs.drop_nulls("match")),
        thresholds,
        run.config["review"],
        rules=outputs.load_rules(run),
    )
    return pairs.with_columns(decision=decision, conditioned_probability=conditioned_probability)


def build_labels(labels: pl.DataFrame) -> Labels:
    """Convert rows of left, right and match."""
    return Labels(Pairs.from_frame(labels), labels["match"].to_numpy())


def apply_labels(run: Run, pairs: pl.DataFrame) -> tuple[pl.DataFrame, Clustering]:
    """Add the decision to rows of `load_scored_or_labelled_pairs`, and cluster the records of those pairs."""
    pairs = pairs.sort(RECORD_INDEX_COLUMNS)
    labelled, probability = pairs.drop_nulls("match"), pairs["probability"].fill_null(0).to_numpy()
    labels = build_labels(labelled)
    scored_pairs, clustering = resolve_entities(
        run.pair_space,
        Pairs.from_frame(pairs),
        probability,
        probability,
        labels,
        outputs.get_run_thresholds(run),
        run.config["review"],
        rules=outputs.load_rules(run),
    )
    return pairs.with_columns(decision=scored_pairs.decision), clustering


def flag_label_conflicts(run: Run, labels: pl.DataFrame) -> pl.Series:
    """Mark the rows of `labels` (left, right, match) that conflict with the others."""
    pairs = Pairs.from_frame(labels)
    conflicts = find_label_conflicts(run.pair_space, Labels(pairs, labels["match"].to_numpy()))
    return pl.Series("broken", conflicts.find_indices(pairs) >= 0)
