"""Computes precision and recall of search hits against the expected answers."""

import polars as pl


def compute_query_metrics(hits: pl.DataFrame, expected: pl.DataFrame, query_count: int) -> pl.DataFrame:
    """Return a row per query index with tp, fp, fn, precision and recall (null if undefined).

    `hits` and `expected` both have the column `query` and a column that identifies an answer, such as `row`.
    """
    columns = expected.columns
    expected_answers = (
        expected.cast({key: hits.schema[key] for key in columns}).drop_nulls().unique().with_columns(is_expected=True)
    )
    joined = (
        hits.select(columns)
        .unique()
        .with_columns(is_hit=True)
        .join(expected_answers, on=columns, how="full", coalesce=True)
    )
    counts = joined.group_by("query").agg(
        tp=(pl.col("is_hit") & pl.col("is_expected")).sum(),
        fp=pl.col("is_expected").null_count(),
        fn=pl.col("is_hit").null_count(),
    )
    all_queries = pl.DataFrame({"query": range(query_count)}, schema={"query": hits.schema["query"]})
    tp, fp, fn = pl.col("tp"), pl.col("fp"), pl.col("fn")
    return (
        all_queries.join(counts, on="query", how="left", maintain_order="left")
        .fill_null(0)
        .with_columns(precision=(tp / (tp + fp)).fill_nan(None), recall=(tp / (tp + fn)).fill_nan(None))
    )
