"""The gold files that the model is fitted to and measured on."""

from pathlib import Path

import polars as pl

from linkage.engine.names.gold import read_gold


def read_gold_directory(directory: Path) -> pl.DataFrame:
    """Read the pairs of every file named like TYPE_SOURCE.csv, and add the columns file and entity_type."""
    golds = {path.stem: read_gold(path, path.name) for path in sorted(directory.glob("*_*.csv"))}
    return pl.concat(
        gold.pairs.with_columns(file=pl.lit(name), entity_type=pl.lit(gold.entity_type.value))
        for name, gold in golds.items()
    )
