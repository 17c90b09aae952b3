"""Times the automatic configuration of two wide tables: types, column pairs, fields and blocking.

Exits with 1 above the limit.

python -m benchmarks.schema_matching [--columns 200]
"""

import argparse
import sys
import time

import numpy as np
import polars as pl

from linkage.engine.autoconfig.column_groups import profile_source
from linkage.engine.autoconfig.completion import infer_config
from linkage.engine.autoconfig.schema_matching import match_columns
from linkage.engine.config import Config
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.synthetic import GeneratorSettings, generate_records

MAX_SECONDS = 2


def generate_wide_sources(column_count: int, row_count: int) -> list[Source]:
    """Return two sources with generated people side by side. The second has other headers and shuffled columns."""
    sources: tuple[list[pl.Series], list[pl.Series]] = [], []
    while len(sources[0]) < column_count:
        generated = generate_records(GeneratorSettings(records=2 * row_count, seed=len(sources[0]), tables=2))
        assert generated.b is not None
        for columns, frame in zip(sources, (generated.a, generated.b), strict=True):
            columns.extend(frame.drop("id").head(row_count).get_columns())
    left = pl.DataFrame(
        column.alias(f"{column.name} {index}") for index, column in enumerate(sources[0][:column_count])
    )
    order = np.random.default_rng(0).permutation(column_count).tolist()
    right = pl.DataFrame(sources[1][index].alias(f"column {index}") for index in order)
    return [Source(name, frame, pl.int_range(len(frame), eager=True)) for name, frame in (("a", left), ("b", right))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--columns", type=int, default=200)
    parser.add_argument("--rows", type=int, default=2000)
    arguments = parser.parse_args()
    sources = generate_wide_sources(arguments.columns, arguments.rows)
    start_time = time.perf_counter()
    config = infer_config(SourceCollection(tuple(sources)), Config())
    seconds = time.perf_counter() - start_time
    matches = match_columns(list(map(profile_source, sources)))
    pair_count = sum(len(match.profiles) > 1 for match in matches)
    print(f"{seconds:.2f} s to pair {pair_count} columns and to select {len(config.fields)} fields with blocking.")
    sys.exit(seconds > MAX_SECONDS)


if __name__ == "__main__":
    main()
