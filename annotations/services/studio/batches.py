"""Searches a name list for every name in a file, and evaluates the hits against the expected answers."""

from dataclasses import asdict

import polars as pl
from django.core.files import File

from annotations.models import BatchSearch, MatchConfiguration, NameList
from annotations.services.studio import items, name_lists
from linkage.engine.errors import InputError
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.names.config import EntityType
from linkage.engine.names.name_files import read_names
from linkage.engine.names.search_metrics import compute_query_metrics
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job

MAX_QUERIES = 100_000
QUERIES_PER_BATCH = 200
# In the stored rows, this keeps the uploaded file's headers distinct from the search's own columns.
_CELL_PREFIX = "cell:"


def start_batch_search(
    name_list: NameList, file: File, configuration: MatchConfiguration, limit: int, column: str = ""
) -> BatchSearch:
    batch = BatchSearch(
        owner=name_list.owner, name=str(file.name), name_list=name_list, settings=configuration.settings
    )
    items.save_item_upload(batch, file)
    return jobs.enqueue_job_for(
        batch,
        run_batch_search,
        None,
        user=batch.owner,
        limit=limit,
        configuration_name=configuration.name,
        column=column,
    )


@register_job("studio.search_batch")
def run_batch_search(
    progress: jobs.ProgressCallback, pk: int, limit: int, configuration_name: str, column: str = ""
) -> None:
    batch = BatchSearch.objects.get(pk=pk)
    name_file = read_names(
        items.get_item_upload_path(batch), batch.name, EntityType(batch.name_list.entity_type), column
    )
    grouped = name_file.names.group_by("name", "lang", maintain_order=True)
    queries = grouped.agg(pl.col("expected").drop_nulls().unique(maintain_order=True)).with_row_index("query")
    if len(queries) > MAX_QUERIES:
        raise InputError(f"{batch.name} has more than {MAX_QUERIES:,} names to search for. Split it.")
    parts = []
    for offset in range(0, len(queries), QUERIES_PER_BATCH):
        progress("Searching", offset / len(queries))
        batch_hits = name_lists.search_name_list(
            batch.name_list, queries.slice(offset, QUERIES_PER_BATCH), batch.config, limit
        )
        parts.append(batch_hits.with_columns(pl.col("query").cast(pl.UInt32) + offset))
    answer = pl.col("name").str.to_lowercase().str.replace_all(r"\s+", " ")
    hits = pl.concat(parts).with_columns(answer=answer)
    expected = queries.select("query", name="expected").explode("name").drop_nulls().select("query", answer=answer)
    expected_answers = expected.unique().with_columns(wanted=True)
    hits = hits.join(expected_answers, on=["query", "answer"], how="left", maintain_order="left")
    ranked = hits.group_by("query").agg(hits=pl.struct("name", "score", "line", "wanted"))
    queries = queries.join(ranked, on="query", how="left", maintain_order="left")
    result = {
        "configuration": configuration_name,
        "limit": limit,
        "queries": len(queries),
        "with_hits": len(ranked),
        "full": int((ranked["hits"].list.len() == limit).sum()),
        "notes": name_file.notes,
        "has_rows": True,
    }
    if name_file.has_expected_answers:
        queries = queries.hstack(compute_query_metrics(hits, expected, len(queries)).drop("query"))
        listed_names = items.scan_item_table(batch.name_list, "names").select(answer=answer)
        result |= {
            "counts": asdict(ConfusionMatrix(*queries.select("tp", "fp", "fn").sum().row(0))),
            "unlisted": len(expected.lazy().join(listed_names, on="answer", how="anti").collect()),
        }
    rows = name_file.names.join(queries, on=["name", "lang"], maintain_order="left").select("query", QUERY_LINE="line")
    rows = rows.hstack(name_file.other_cells.rename(lambda header: _CELL_PREFIX + header))
    items.save_item_result(batch, result, queries=queries, rows=rows)


def build_hits_table(batch: BatchSearch) -> pl.DataFrame:
    """Return a row per hit of each uploaded row, or one if it has none, with the other columns of both files."""
    rank = pl.when(pl.col("name").is_not_null()).then(pl.int_range(1, pl.len() + 1).over("query"))
    metric_columns = {
        "EXPECTED": pl.col("expected").list.join("; "),
        "QUERY_PRECISION": pl.col("precision"),
        "QUERY_RECALL": pl.col("recall"),
    }
    queries = items.scan_item_table(batch, "queries").rename({"name": "QUERY"})
    hits = (
        queries.explode("hits")
        .unnest("hits")
        .select(
            "query",
            "QUERY",
            RANK=rank,
            NAME="name",
            SCORE="score",
            LIST_LINE="line",
            **(metric_columns if "counts" in batch.result else {}),
        )
    )
    # Searches stored by 0.1.0 have only the distinct queries.
    rows = items.scan_item_table(batch, "rows") if "has_rows" in batch.result else queries.select("query")
    list_cells = items.scan_item_table(batch.name_list, "names").drop("name", "lang")
    table = (
        rows.join(hits, on="query", maintain_order="left_right")
        .join(list_cells, left_on="LIST_LINE", right_on="line", how="left", suffix="_2", maintain_order="left")
        .select(*hits.collect_schema(), pl.exclude(*hits.collect_schema()))
        .drop("query")
        .collect()
    )
    return _restore_headers(table)


def _restore_headers(table: pl.DataFrame) -> pl.DataFrame:
    """Remove _CELL_PREFIX from the uploaded headers, and prefix those that collide with another column."""
    for column in [column for column in table.columns if column.startswith(_CELL_PREFIX)]:
        header = column.removeprefix(_CELL_PREFIX)
        while header.casefold() in map(str.casefold, table.columns):
            header = f"QUERY_{header}"
        table = table.rename({column: header})
    return table
