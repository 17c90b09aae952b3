"""Groups the open possible matches of a run by agreement pattern."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b

import polars as pl
from django.utils.text import capfirst, get_text_list

from annotations.models import Purpose, Status
from annotations.services.evaluation.run_evaluation import get_cache_name
from annotations.services.planning.pair_states import load_pair_states
from annotations.services.results.decisions import load_snapshot_decisions
from annotations.services.results.entities import CurrentResult
from annotations.services.results.recent_entities import load_large_result
from annotations.services.review import queue_order
from annotations.services.review.queue import read_pair_frame
from linkage.engine.comparing.agreement import (
    MIN_USEFUL_GROUP_SIZE,
    Agreement,
    select_grouping_fields,
)
from linkage.engine.data.decisions import Decision
from linkage.engine.errors import InputError
from linkage.models import Run
from linkage.services.entities import snapshots
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.label_overlay import is_pair_in
from linkage.services.runs.outputs import RECORD_ID_COLUMNS
from linkage.storage import files as storage

# A sample is recommended for a large pattern if the model gives one answer at least this mean probability.
MIN_PROMISING_PURITY = 0.85
CACHE_NAME = "open-pairs"

type Pattern = Mapping[str, Agreement]
"""The agreement of some of a run's fields, by field name."""


@dataclass(frozen=True)
class OpenPairs:
    """The possible matches that have no answer and are in no undecided `PatternGroup`."""

    field_names: list[str]
    pairs: pl.DataFrame
    """In random order: the columns of `scan_pairs`, and each field's `Agreement` as agreement_0, agreement_1..."""
    default_field_names: list[str]
    """The fields to group by, unless the user selects others."""

    def count_by_pattern(self, field_names: Sequence[str]) -> pl.DataFrame:
        """Return agreements (a list, in the order of `field_names`), pair_count, mean_probability and is_promising.

        The patterns that are worth sampling come first, and then the largest.
        """
        columns = self._get_columns(field_names)
        groups = self.pairs.group_by(columns).agg(pair_count=pl.len(), mean_probability=pl.col("probability").mean())
        purity = pl.max_horizontal("mean_probability", 1 - pl.col("mean_probability"))
        groups = groups.with_columns(
            is_promising=(pl.col("pair_count") >= MIN_USEFUL_GROUP_SIZE) & (purity >= MIN_PROMISING_PURITY)
        ).sort("is_promising", "pair_count", *columns, descending=[True, True] + [False] * len(columns))
        return groups.select("is_promising", "pair_count", "mean_probability", agreements=pl.concat_list(columns))

    def filter_by_pattern(self, pattern: Pattern) -> pl.DataFrame:
        return self.pairs.filter(**dict(zip(self._get_columns(list(pattern)), map(int, pattern.values()), strict=True)))

    def _get_columns(self, field_names: Sequence[str]) -> list[str]:
        if unknown_names := [name for name in field_names if name not in self.field_names]:
            raise InputError(f"The current run has no field “{unknown_names[0]}”. Choose a pattern again.")
        return [f"agreement_{self.field_names.index(name)}" for name in field_names]


def load_open_pairs(run: Run, *, is_exact: bool = False) -> OpenPairs:
    """Unless `is_exact`, a large project may include pairs that the newest labels have settled."""
    if not is_exact and (result := load_large_result(run)):
        return load_snapshot_open_pairs(result)
    pairs = _select_open_pairs(run, load_pair_states(run))
    return OpenPairs(_get_field_names(run), pairs, _select_default_fields(run, pairs))


def load_snapshot_open_pairs(result: CurrentResult) -> OpenPairs:
    """The result is cached with the snapshot, for each set of undecided groups."""
    run, group_ids = result.run, result.project.pattern_groups.filter(match=None).values_list("pk", flat=True)
    digest = blake2b(str(sorted(group_ids)).encode(), digest_size=8).hexdigest()
    name = snapshots.get_cache_name(result.snapshot, f"{CACHE_NAME}-{digest}")
    pairs = storage.read_cached_frame(
        f"{name}.parquet", lambda: _select_open_pairs(run, load_snapshot_decisions(result))
    )
    default_field_names = storage.read_cached_json(f"{name}.json", lambda: _select_default_fields(run, pairs))
    return OpenPairs(_get_field_names(run), pairs, default_field_names)


def _select_open_pairs(run: Run, decisions: pl.DataFrame) -> pl.DataFrame:
    project, possible_matches = run.project, decisions.filter(decision=Decision.POSSIBLE.value)
    answered_pairs = project.queued_pairs.filter(
        purpose=Purpose.REVIEW, status__in=[Status.STARTED, Status.DISPUTED, Status.UNDECIDED]
    )
    excluded_keys = [
        read_pair_frame(answered_pairs).select(RECORD_ID_COLUMNS),
        *(
            storage.scan_frame(group.pairs_file).select(RECORD_ID_COLUMNS).collect()
            for group in project.pattern_groups.filter(match=None)
        ),
    ]
    excluded_pairs = label_overlay.add_record_indices(run, pl.concat(excluded_keys))
    pairs = _load_agreements(run).filter(is_pair_in(possible_matches), ~is_pair_in(excluded_pairs))
    return pairs.sample(fraction=1, shuffle=True, seed=0)


def _get_field_names(run: Run) -> list[str]:
    return [field.name for field in outputs.get_run_config(run).fields]


def _select_default_fields(run: Run, pairs: pl.DataFrame) -> list[str]:
    if pairs.is_empty():
        return []
    agreements, names = pairs.select(queue_order.AGREEMENT_COLUMNS).to_numpy().T, _get_field_names(run)
    return [names[index] for index in select_grouping_fields(agreements, pairs["probability"].to_numpy())]


def describe_pattern(pattern: Pattern) -> str:
    """For example: “Same name and birth date; different postcode”."""
    clauses = [
        f"{agreement.name.lower()} {get_text_list(names, 'and')}"
        for agreement in Agreement
        if (names := [name for name in pattern if pattern[name] == agreement])
    ]
    return capfirst("; ".join(clauses))


def _load_agreements(run: Run) -> pl.DataFrame:
    """Return `OpenPairs.pairs` for all of the run's possible matches, from a cache file that is written if missing."""
    return storage.read_cached_frame(
        get_cache_name(run, "agreements.parquet"),
        lambda: queue_order.load_possible_matches(run).drop_nulls(queue_order.AGREEMENT_COLUMNS),
    )
