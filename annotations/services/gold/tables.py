"""The export tables of a gold set."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from annotations.models import GoldSet
from annotations.services.labels.frozen import load_gold_set_labels
from linkage.engine.errors import InputError
from linkage.engine.io.writers import write_table
from linkage.services.datasets.pair_keys import get_source_columns
from linkage.storage import files as storage

BOOLEANS_AS_YES_NO = pl.col(pl.Boolean).replace_strict({True: "Y", False: "N"}, return_dtype=pl.String)
# A workbook is ten times slower to write than a CSV file, so a longer one is written by the freezing job.
MAX_INLINE_WORKBOOK_ROWS = 5000


def build_name_pair_table(
    gold_set: GoldSet,
    entity_type: str,
    columns: tuple[Sequence[str], Sequence[str]],
    languages: tuple[str, str] = ("", ""),
) -> pl.DataFrame:
    """Build the name-pair file. A name joins `columns` of a record; pairs with an empty name are dropped."""
    names = [
        pl.concat_str(
            [f"{side}{gold_set.columns[side].index(column)}" for column in selected_columns],
            separator=" ",
            ignore_nulls=True,
        )
        for side, selected_columns in zip("ab", columns, strict=True)
    ]
    table = load_gold_set_labels(gold_set).select(
        NAME1=names[0],
        NAME1_LANG=pl.lit(languages[0] or None, pl.String),
        NAME2=names[1],
        NAME2_LANG=pl.lit(languages[1] or None, pl.String),
        ENTITY_TYPE=pl.lit(str(entity_type)),
        MATCH="match",
    )
    return table.filter(pl.col("NAME1") != "", pl.col("NAME2") != "").with_columns(BOOLEANS_AS_YES_NO)


def build_gold_pair_table(gold_set: GoldSet) -> pl.DataFrame:
    value_columns = [
        pl.col(f"{side}{index}").alias(f"{side}.{column}")
        for side in "ab"
        for index, column in enumerate(gold_set.columns[side])
    ]
    label_columns: list[pl.Expr | str] = [
        pl.col("key_a").alias("id_a"),
        pl.col("key_b").alias("id_b"),
        "match",
        "held_out",
        "source",
        *get_source_columns(gold_set.project),
    ]
    audit_columns: list[pl.Expr | str] = [pl.col("answer").alias("audit_match"), "selection_probability", "weight"]
    return (
        load_gold_set_labels(gold_set)
        .select(*label_columns, *audit_columns, *value_columns)
        .with_columns(BOOLEANS_AS_YES_NO)
    )


def build_gold_answer_table(gold_set: GoldSet) -> pl.DataFrame:
    return storage.scan_frame(f"{gold_set.directory}/answers.parquet").collect().with_columns(BOOLEANS_AS_YES_NO)


GOLD_TABLE_BUILDERS = {"pairs": build_gold_pair_table, "votes": build_gold_answer_table}


def get_workbook_file(gold_set: GoldSet, name: str) -> str:
    return f"{gold_set.directory}/{name}.xlsx"


def write_large_workbooks(gold_set: GoldSet) -> None:
    for name, build_table in GOLD_TABLE_BUILDERS.items():
        if len(table := build_table(gold_set)) > MAX_INLINE_WORKBOOK_ROWS:
            # A table that Excel cannot hold is rejected, with the reason, when it is requested.
            with suppress(InputError), storage.write_stored_file(get_workbook_file(gold_set, name)) as target:
                write_table(table, target, "xlsx")
