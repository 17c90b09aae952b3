"""Quality by subgroup: link rates, missing values and accuracy, and how linked records differ from unlinked ones."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl
from django.contrib.auth.models import User

from annotations.services.evaluation import reference_sets
from annotations.services.evaluation.run_evaluation import ReferenceSet, SubgroupEvaluation
from annotations.services.evaluation.subgrouping import Subgrouping, format_column_key
from annotations.services.results.entities import CurrentResult
from annotations.services.results.tables import load_dataset_members
from linkage.engine.arrays import BoolArray, IntArray
from linkage.engine.evaluation.subgroups import MIN_SUBGROUP_SIZE, build_partition, compute_standardized_differences
from linkage.models import Dataset, Job
from linkage.services.datasets import records
from linkage.services.runs import outputs

# By convention, a larger standardized difference is an imbalance worth reporting.
MAX_NEGLIGIBLE_DIFFERENCE = 0.1
# The comparison of all columns reads at most this much of a source. One column's figures read every record.
MAX_SCREENED_RECORDS, MAX_SCREENED_COLUMNS = 20_000, 40
MAX_MISSINGNESS_COLUMNS = 10


@dataclass(frozen=True)
class ColumnBalance:
    key: str
    column: str
    missing_rate: float
    max_difference: float | None
    """The largest absolute standardized difference of the column's subgroups."""

    @property
    def is_imbalanced(self) -> bool:
        return (self.max_difference or 0) > MAX_NEGLIGIBLE_DIFFERENCE


@dataclass(frozen=True)
class SourceBalance:
    dataset: Dataset
    linked_count: int
    screened_count: int
    columns: list[ColumnBalance]
    """The most imbalanced first."""

    @property
    def link_rate(self) -> float:
        return self.linked_count / self.dataset.record_count

    @property
    def unlinked_count(self) -> int:
        return self.dataset.record_count - self.linked_count


@dataclass(frozen=True)
class SubgroupRow:
    title: str
    record_count: int
    linked_count: int
    difference: float | None
    missing_rates: list[float]
    evaluation: SubgroupEvaluation | None

    @property
    def link_rate(self) -> float:
        return self.linked_count / self.record_count

    @property
    def is_imbalanced(self) -> bool:
        return abs(self.difference or 0) > MAX_NEGLIGIBLE_DIFFERENCE

    @property
    def is_suppressed(self) -> bool:
        """Whether its figures are withheld, since they could identify a record."""
        return self.record_count < MIN_SUBGROUP_SIZE


@dataclass(frozen=True)
class SubgroupReport:
    subgrouping: Subgrouping
    dataset: Dataset
    is_masked: bool
    missingness_columns: list[str]
    rows: list[SubgroupRow]
    reference_set: ReferenceSet | None
    job: Job | None
    """The job that prepares the evaluation, if it has not finished."""


def compare_linked_with_unlinked(result: CurrentResult) -> list[SourceBalance]:
    return [_screen_source(dataset, _mark_linked_records(result, dataset)) for dataset in result.run.datasets]


def build_subgroup_report(
    result: CurrentResult, user: User, subgrouping: Subgrouping, is_masked: bool, retry_job_id: str = ""
) -> SubgroupReport:
    run, dataset = result.run, subgrouping.get_dataset(result.run)
    best = reference_sets.evaluate_on_best_reference(run, user, retry_job_id)
    reference_set, job = best.get("reference_set"), best.get("job")
    evaluations: dict[int, SubgroupEvaluation] = {}
    if reference_set:
        job = reference_sets.ensure_evaluation_job(
            result.project, user, reference_set, [run], retry_job_id, subgrouping
        )
        evaluations = {} if job else reference_set.evaluate_subgroups(run, subgrouping)

    titles, subgroups = subgrouping.get_titles(is_masked), subgrouping.assign_records(run)
    is_linked, columns = _mark_linked_records(result, dataset), _get_matching_columns(result, dataset)
    is_missing = records.scan_records(dataset).select(records.select_cell(dataset, name).is_null() for name in columns)
    record_counts, linked_counts, *missing_counts = (
        np.bincount(subgroups, weights, len(titles)).astype(int).tolist()
        for weights in (None, is_linked, *(column.to_numpy() for column in is_missing.collect()))
    )
    differences = compute_standardized_differences(subgroups, is_linked, len(titles))
    rows = [
        SubgroupRow(
            title,
            record_counts[index],
            linked_counts[index],
            differences[index] if differences else None,
            [counts[index] / record_counts[index] for counts in missing_counts],
            evaluations.get(index),
        )
        for index, title in enumerate(titles)
        if record_counts[index]
    ]
    return SubgroupReport(subgrouping, dataset, is_masked, columns, rows, reference_set, job)


def _mark_linked_records(result: CurrentResult, dataset: Dataset) -> BoolArray:
    return (load_dataset_members(result, dataset)["entity_size"] > 1).to_numpy()


def _get_matching_columns(result: CurrentResult, dataset: Dataset) -> list[str]:
    """Return the columns that the run compared, those with most empty cells first."""
    fields = outputs.get_run_config(result.run).fields
    columns = dict.fromkeys(column for field in fields for column in field.get_source_columns(dataset.source_index))
    filled_counts = {statistics["column"]: statistics["filled"] for statistics in dataset.profile}
    return sorted(columns, key=filled_counts.__getitem__)[:MAX_MISSINGNESS_COLUMNS]


def _screen_source(dataset: Dataset, is_linked: BoolArray) -> SourceBalance:
    rows, subgroups_by_column = _assign_screened_records(dataset, dataset.records_file)
    filled_rates = {statistics["column"]: statistics["filled_share"] for statistics in dataset.profile}
    balances = []
    for column, subgroups in subgroups_by_column.items():
        differences = compute_standardized_differences(subgroups, is_linked[rows], int(subgroups.max()) + 1)
        max_difference = max(map(abs, differences)) if differences else None
        key = format_column_key(dataset.side, column)
        balances.append(ColumnBalance(key, column, 1 - filled_rates[column], max_difference))
    balances.sort(key=lambda balance: -(balance.max_difference or 0))
    return SourceBalance(dataset, int(is_linked.sum()), len(rows), balances)


@lru_cache(maxsize=8)
def _assign_screened_records(dataset: Dataset, records_file: str) -> tuple[IntArray, dict[str, IntArray]]:
    """Return a sample of row indices, and their subgroups by column. `records_file` is part of the cache key."""
    rng, sample_size = np.random.default_rng(0), min(dataset.record_count, MAX_SCREENED_RECORDS)
    rows = np.sort(rng.choice(dataset.record_count, sample_size, replace=False))
    column_indices = range(min(len(dataset.compared_columns), MAX_SCREENED_COLUMNS))
    sample = records.scan_compared_values(dataset).select(pl.nth(column_indices)).collect()[rows]
    return rows, {values.name: build_partition(values).assign_subgroups(values) for values in sample}
