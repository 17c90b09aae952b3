"""Plans the removal of records from dataset versions and their uploaded originals."""

import polars as pl

from annotations.services.erasure import frames
from annotations.services.erasure.plan import ErasurePlan
from annotations.services.erasure.scope import ErasureScope
from linkage.engine.autoconfig.column_statistics import compute_column_statistics
from linkage.models import Dataset
from linkage.services.datasets import originals, records


def plan_datasets(scope: ErasureScope, plan: ErasurePlan) -> None:
    """Drafts are deleted, since one that is not read correctly yet cannot be searched."""
    for dataset, record_ids in scope.record_ids.items():
        if record_ids:
            _plan_records(scope, plan, dataset)
        if record_ids or originals.has_unread_sheets(dataset):
            is_retained = frames.mark_retained_records(scope, [dataset])
            with plan.replace_file(dataset.upload_file) as target:
                fields = originals.write_replacement(
                    records.scan_raw_cells(dataset).collect().filter(is_retained), target
                )
            plan.update_row(dataset, **fields)
    retained_names = {name for dataset in scope.record_ids for name in (dataset.records_file, dataset.upload_file)}
    plan.delete_other_files(f"{scope.project.directory}/datasets", retained_names)


def _plan_records(scope: ErasureScope, plan: ErasurePlan, dataset: Dataset) -> None:
    rows = records.scan_records(dataset).collect().filter(frames.mark_retained_records(scope, [dataset]))
    rows = rows.with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32))
    plan.replace_frame(dataset.records_file, rows, row_group_size=records.ROW_GROUP_SIZE)
    cells = rows.select(records.select_cell(dataset, column).alias(column) for column in dataset.columns)
    plan.update_row(
        dataset,
        record_count=len(rows),
        erased_count=dataset.erased_count + dataset.record_count - len(rows),
        profile=compute_column_statistics(cells),
    )
