"""Writes labelled datasets as DOMAIN_NN/{a,b,truth}.csv, with their `tailor link` flags and settings in flags.csv.

python -m benchmarks.pair_model.generators OUTPUT_DIRECTORY [--count 15] [--first-seed 0]
"""

import argparse
import csv
from collections.abc import Iterable
from dataclasses import asdict
from itertools import product
from pathlib import Path

from .datasets import DOMAINS, SOURCE_NAMES, GeneratedDataset, generate_dataset

CARDINALITY_FLAGS = {"one-to-one": "--one-to-one", "one-to-many": "--one-to-many"}


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_dataset(dataset: GeneratedDataset, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, rows in zip(SOURCE_NAMES, dataset.sources, strict=False):
        write_csv(directory / f"{name}.csv", rows[0], (row.values() for row in rows))
    write_csv(directory / "truth.csv", ["id_a", "id_b"], dataset.ground_truth)


def write_datasets(output_directory: Path, seeds: Iterable[int]) -> None:
    summaries = []
    for seed, domain_name in product(seeds, DOMAINS):
        dataset, name = generate_dataset(domain_name, seed), f"{domain_name}_{seed:02}"
        write_dataset(dataset, output_directory / name)
        flags = CARDINALITY_FLAGS.get(dataset.settings.cardinality, "")
        summaries.append({"set": name, "flags": flags} | asdict(dataset.settings))
    write_csv(output_directory / "flags.csv", summaries[0], (summary.values() for summary in summaries))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--count", type=int, default=15, help="datasets per domain")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    write_datasets(arguments.output_directory, range(arguments.first_seed, arguments.first_seed + arguments.count))
