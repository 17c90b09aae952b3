"""The hits on one page, grouped by screened record."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from annotations.models import Screening
from annotations.presenters.comparison import build_comparison_table
from annotations.services.review.masking import ColumnMask
from annotations.services.review.pair_content import PairContent
from annotations.services.screening.hit_lists import add_reasons
from linkage.models import Run
from linkage.services.datasets import records
from linkage.services.runs import outputs


@dataclass(frozen=True)
class ScreenedRecord:
    record: records.Record
    hits: list[dict[str, Any]]
    """Rows of `load_hits` with their reasons, `reference_record` and `comparison`."""


def build_screened_records(run: Run, screening: Screening, hits: pl.DataFrame) -> list[ScreenedRecord]:
    records_by_index = records.load_records_by_index(run.datasets, [*hits["record"], *hits["reference"]])
    fields = outputs.get_run_config(run).fields
    screened_records: dict[int, ScreenedRecord] = {}
    for hit in add_reasons(run, screening, hits).to_dicts():
        record, reference_record = records_by_index[hit["record"]], records_by_index[hit["reference"]]
        content = PairContent.from_records(records_by_index[hit["left"]], records_by_index[hit["right"]])
        hit |= {
            "reference_record": reference_record,
            "comparison": build_comparison_table(content, fields, ColumnMask()),
        }
        screened_records.setdefault(hit["record"], ScreenedRecord(record, [])).hits.append(hit)
    return list(screened_records.values())
