"""Times `tailor link` on generated products and citations, and on ten times as many. Exits with 1 above the limit.

python -m benchmarks.long_text [--records 20000] [--data-directory DIRECTORY]
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, combinations, count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.pair_model.generators.__main__ import write_csv
from benchmarks.pair_model.generators.corruption import SourceStyle
from benchmarks.pair_model.generators.datasets import DOMAINS
from benchmarks.pair_model.generators.entities import generate_entities, sample_entity_sizes
from benchmarks.pair_model.generators.sources import SourceLayout
from benchmarks.pair_model.generators.vocabulary import Vocabulary
from benchmarks.speed import TAILOR_COMMAND, compute_pairwise_f1, measure_command

SIZE_RATIO, MAX_TIME_RATIO = 10, 15
COLUMNS = {
    "products": ["title", "brand", "price", "description"],
    "publications": ["authors", "title", "venue", "year"],
}
DUPLICATE_RATE, HARD_NEGATIVE_RATE, CORRUPTION_RATE, REWORDING_RATE = 0.3, 0.08, 0.15, 0.3


def write_table(domain_name: str, record_count: int, directory: Path) -> None:
    """Write a.csv and truth.csv. The vocabulary and the layout do not depend on `record_count`."""
    rng, columns = Random(domain_name), COLUMNS[domain_name]
    domain = DOMAINS[domain_name](Vocabulary(rng))
    layout = SourceLayout(domain, SourceStyle(rng, CORRUPTION_RATE, 0), columns, tuple(columns), REWORDING_RATE)
    layout.column_groups = {name: [name] for name in columns}
    # One call yields a limited number of entities.
    entities = chain.from_iterable(
        generate_entities(domain, tuple(columns), columns, HARD_NEGATIVE_RATE) for _ in count()
    )
    sizes = sample_entity_sizes(rng, record_count, DUPLICATE_RATE, "geometric")
    rows, ground_truth = [], []
    for size, entity in list(zip(sizes, entities, strict=False)):
        record_ids = range(len(rows), len(rows) + size)
        rows += ([record_id, *layout.render_row(entity).values()] for record_id in record_ids)
        ground_truth += combinations(record_ids, 2)
    rng.shuffle(rows)
    directory.mkdir(parents=True, exist_ok=True)
    write_csv(directory / "a.csv", ["id", *columns], rows)
    write_csv(directory / "truth.csv", ["id_a", "id_b"], ground_truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--records", type=int, default=20_000, help="the size of the smaller table")
    parser.add_argument("--data-directory", type=Path, help="keeps the generated tables for the next time")
    arguments, time_ratios = parser.parse_args(), []
    # A child's peak memory starts from its parent's, so generating and scoring must not grow this process.
    with TemporaryDirectory() as temporary_directory, ProcessPoolExecutor(1) as executor:
        output_directory = f"{temporary_directory}/out"
        for domain_name in COLUMNS:
            seconds = []
            for record_count in (arguments.records, SIZE_RATIO * arguments.records):
                directory = Path(arguments.data_directory or temporary_directory, f"{domain_name}_{record_count}")
                if not (directory / "truth.csv").exists():
                    executor.submit(write_table, domain_name, record_count, directory).result()
                elapsed_seconds, gigabytes = measure_command(TAILOR_COMMAND, directory, output_directory)
                f1 = executor.submit(compute_pairwise_f1, directory, output_directory).result()
                print(f"{domain_name:12} {record_count:9,} {elapsed_seconds:6.1f} s  {gigabytes:.2f} GB  F1 {f1:.3f}")
                seconds.append(elapsed_seconds)
            time_ratios.append(seconds[1] / seconds[0])
            print(f"Ratio {time_ratios[-1]:.1f}; the limit is {MAX_TIME_RATIO}.", flush=True)
    sys.exit(max(time_ratios) > MAX_TIME_RATIO)


if __name__ == "__main__":
    main()
