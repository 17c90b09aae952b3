"""The labels that a gold set stores."""

import polars as pl

from annotations.models import GoldSet
from linkage.services.datasets.pair_keys import scan_pair_file


def load_gold_set_labels(gold_set: GoldSet) -> pl.DataFrame:
    """Return the columns of `load_gold_labels`, the audit's weights, and the values by index: a0, a1... b0, b1..."""
    return scan_pair_file(gold_set.project, f"{gold_set.directory}/labels.parquet").collect()
