"""The labelled datasets: those in directories, altered copies of them, and generated ones."""

import csv
import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import cast
from zlib import crc32

import numpy as np
import polars as pl

from benchmarks.datasets import build_labelled_sources, compare_sources
from benchmarks.pair_model.generators.datasets import DOMAINS, generate_dataset
from benchmarks.pair_model.variants import LabelledTables, create_variant
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.config import Config
from linkage.engine.data.pair_space import Cardinality
from linkage.engine.data.pairs import Pairs
from linkage.engine.errors import InputError
from linkage.engine.io.readers import read_table

GENERATED_FAMILY, NAMES_FAMILY = "generated", "names"
GENERATED_COUNTS = dict.fromkeys(DOMAINS, 32) | {"people": 90, "organisations": 46, "headings": 46, "mentions": 64}
# Chance agreement is rarer in a large table, so a field's statistics there lie outside the range of the small ones.
LARGE_COUNTS = {"people": 15, "organisations": 2, "transactions": 2, "places": 1}
LARGE_RECORD_COUNTS = (5_000, 10_000, 24_000)
VARIANT_COUNT = 6
# A family with more datasets than this gets only one variant of each: its sources concatenated.
MAX_VARIED_FAMILY_SIZE, CONCATENATED_VARIANT_INDEX = 2, 2
# Gold files of name pairs that become datasets. The others compare scripts or single words.
NAME_FILE_PATTERNS = ("*_alias.csv", "person_congress.csv", "location_santos.csv")


@dataclass(frozen=True)
class Dataset:
    name: str
    family: str
    load_tables: Callable[[], LabelledTables]
    directory: Path | None = None
    """None for a variant, a list of names or a generated dataset."""
    is_variant: bool = False


@dataclass(frozen=True)
class ComparedDataset:
    config: Config
    comparisons: ComparisonData
    ground_truth: Pairs


def list_datasets(collections: list[Path]) -> list[Dataset]:
    """Each collection holds dataset directories. A family is named by the first word of its datasets' names."""
    originals = [dataset for collection in collections for dataset in _list_directories(collection)]
    family_sizes = Counter(original.family for original in originals)
    variants = [
        Dataset(f"{original.name}~{index}", original.family, partial(_create_variant, original, index), None, True)
        for original in originals
        for index in range(VARIANT_COUNT)
        if family_sizes[original.family] <= MAX_VARIED_FAMILY_SIZE or index == CONCATENATED_VARIANT_INDEX
    ]
    name_lists = [
        Dataset(path.stem, NAMES_FAMILY, partial(_read_name_pairs, path))
        for collection in collections
        for pattern in NAME_FILE_PATTERNS
        for path in sorted(collection.glob(pattern))
    ]
    generated = [
        Dataset(f"{domain}_{seed:02}", GENERATED_FAMILY, partial(_generate_tables, domain, seed, None))
        for domain, count in GENERATED_COUNTS.items()
        for seed in range(count)
    ]
    large = [
        Dataset(f"{domain}_{seed}", GENERATED_FAMILY, partial(_generate_tables, domain, seed, record_count))
        for domain, count in LARGE_COUNTS.items()
        for seed, record_count in zip(range(1000, 1000 + count), cycle(LARGE_RECORD_COUNTS))
    ]
    return [*originals, *variants, *name_lists, *generated, *large]


def load_cached[Value](path: Path, compute_value: Callable[[], Value]) -> Value:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute_value()))
    return cast(Value, pickle.loads(path.read_bytes()))


def compare_dataset(dataset: Dataset, cache_directory: Path) -> ComparedDataset | None:
    """Return None for a dataset with an empty source, and for a generated one whose sources share no field."""

    def compare_tables() -> ComparedDataset | None:
        tables = load_cached(cache_directory / "tables" / dataset.name, dataset.load_tables)
        if any(frame.is_empty() for frame in tables.frames):
            return None
        sources, ground_truth = build_labelled_sources(tables.frames, tables.true_id_pairs)
        try:
            config, _, comparisons = compare_sources(sources, Config(cardinality=tables.cardinality, review=False))
        except InputError:
            if dataset.family != GENERATED_FAMILY:
                raise
            return None
        return ComparedDataset(config, comparisons, ground_truth)

    return load_cached(cache_directory / "comparisons" / dataset.name, compare_tables)


def _list_directories(collection: Path) -> Iterator[Dataset]:
    flags = {}
    for path in (collection / "peers.csv", collection / "flags.csv"):
        if path.exists():
            flags |= {row["set"]: row.get("flags", "") for row in csv.DictReader(path.read_text().splitlines())}
    for directory in sorted(path.parent for path in collection.glob("*/truth.csv")):
        cardinality = cast(Cardinality, flags.get(directory.name, "").removeprefix("--") or "many-to-many")
        family = directory.name.split("_")[0].rstrip("0123456789")
        yield Dataset(directory.name, family, partial(_read_tables, directory, cardinality), directory)


def _read_tables(directory: Path, cardinality: Cardinality) -> LabelledTables:
    frames = [read_table(path, path.name).frame for path in sorted(directory.glob("?.csv"))]
    return LabelledTables(frames, pl.read_csv(directory / "truth.csv", infer_schema=False), cardinality)


def _generate_tables(domain: str, seed: int, record_count: int | None) -> LabelledTables:
    dataset = generate_dataset(domain, seed, record_count)
    cardinality = dataset.settings.cardinality.replace("deduplication", "many-to-many")
    return LabelledTables(
        [pl.DataFrame(rows).select(pl.all().str.strip_chars().replace("", None)) for rows in dataset.sources],
        pl.DataFrame(dataset.ground_truth, {"id_a": pl.String, "id_b": pl.String}, orient="row"),
        cast(Cardinality, cardinality),
    )


def _read_name_pairs(path: Path) -> LabelledTables:
    """Link the first names of a gold file to its second names. Equal names are one record."""
    rows = pl.read_csv(path, infer_schema=False)
    first, second = (
        rows.select(id=f"{prefix}:" + pl.col(column), name=column)
        for prefix, column in (("a", "NAME1"), ("b", "NAME2"))
    )
    true_id_pairs = pl.DataFrame({"id_a": first["id"], "id_b": second["id"]}).filter(rows["MATCH"] == "Y")
    return LabelledTables(
        [frame.unique(maintain_order=True) for frame in (first, second)], true_id_pairs, "many-to-many"
    )


def _create_variant(original: Dataset, index: int) -> LabelledTables:
    return create_variant(original.load_tables(), index, np.random.default_rng([index, crc32(original.name.encode())]))
