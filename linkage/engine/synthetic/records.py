"""Generates corrupted duplicates of people, and shuffles them into sources with their ground truth."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np
import polars as pl

from linkage.engine.synthetic import corruptions
from linkage.engine.synthetic.people import ADDRESS_COLUMNS, Population
from linkage.engine.synthetic.settings import GeneratorSettings

NAME_COLUMNS = ["first_name", "last_name"]
Corruption = Callable[[str, Random], str]


@dataclass(frozen=True)
class GeneratedData:
    """String frames with an `id` column, and the ground truth as `id_a` and `id_b`."""

    a: pl.DataFrame
    b: pl.DataFrame | None
    truth: pl.DataFrame

    def files(self) -> dict[str, pl.DataFrame]:
        frames = {"a.csv": self.a, "b.csv": self.b, "truth.csv": self.truth}
        return {name: frame for name, frame in frames.items() if frame is not None}


def generate_records(settings: GeneratorSettings) -> GeneratedData:
    rng = np.random.default_rng(settings.seed)
    population = Population(settings.records - settings.duplicate_count, rng)
    people = population.sample_people(settings.households)[rng.permutation(population.size)]
    duplicated_people = _sample_duplicated_people(population.size, settings, rng)
    records = pl.concat([people, _corrupt_records(people[duplicated_people], population, settings, rng)])
    records = records.with_columns(
        pl.when(pl.Series(rng.random(records.height) >= settings.missing)).then(column) for column in records.columns
    ).with_columns(person=np.concatenate([np.arange(population.size), duplicated_people]))
    if settings.tables == 1:
        a = _shuffle_and_assign_ids(records, "r", rng)
        return GeneratedData(a.drop("person"), None, _build_ground_truth(a, a).filter(pl.col("id_a") < pl.col("id_b")))
    # Duplicated people come first and their duplicates last, so each half holds a person at most once.
    half = settings.records // 2
    a, b = _shuffle_and_assign_ids(records[:half], "a", rng), _shuffle_and_assign_ids(records[half:], "b", rng)
    return GeneratedData(a.drop("person"), b.drop("person"), _build_ground_truth(a, b))


def _sample_duplicated_people(person_count: int, settings: GeneratorSettings, rng: np.random.Generator) -> np.ndarray:
    duplicate_count, counts = settings.duplicate_count, np.arange(1, settings.max_duplicates_per_person + 1)
    weights = {"uniform": np.ones(len(counts)), "zipf": 1 / counts, "poisson": np.cumprod(1 / counts)}
    count_weights = weights[settings.distribution]
    counts_by_person = rng.choice(counts, person_count, p=count_weights / count_weights.sum())
    person_indices = np.repeat(np.arange(person_count), counts_by_person)
    if len(person_indices) < duplicate_count:  # A high duplicate rate can exceed the sampled total.
        person_indices = np.append(
            person_indices,
            rng.permutation(np.repeat(np.arange(person_count), settings.max_duplicates_per_person - counts_by_person)),
        )
    return person_indices[:duplicate_count]


def _corrupt_records(
    duplicates: pl.DataFrame, population: Population, settings: GeneratorSettings, rng: np.random.Generator
) -> pl.DataFrame:
    columns, random = duplicates.to_dict(), Random(settings.seed)

    def sample_rows(rate: float) -> np.ndarray:
        return np.flatnonzero(rng.random(duplicates.height) < rate)

    def set_values(column: str, rows: np.ndarray, values: pl.Series) -> None:
        columns[column] = columns[column].scatter(rows, values)

    moved, renamed, swapped = (
        sample_rows(settings.moves),
        sample_rows(settings.new_surnames),
        sample_rows(settings.swaps),
    )
    for values in population.sample_addresses(len(moved)):
        set_values(values.name, moved, values)
    set_values("last_name", renamed, population.sample_surnames(len(renamed)))
    steps: list[tuple[Corruption, float, list[str]]] = [
        (corruptions.substitute_nickname, settings.nicknames, ["first_name"]),
        (corruptions.respell_phonetically, settings.phonetic, [*NAME_COLUMNS, "city"]),
        (corruptions.abbreviate_to_initial, settings.initials, ["first_name"]),
        (corruptions.insert_typo, settings.typos, NAME_COLUMNS + ADDRESS_COLUMNS),
        (corruptions.insert_ocr_error, settings.ocr, NAME_COLUMNS + ADDRESS_COLUMNS),
        (corruptions.shift_date, settings.wrong_dates, ["birth_date"]),
        (corruptions.swap_day_and_month, settings.swaps, ["birth_date"]),
    ]
    for corrupt_value, rate, column_names in steps:
        for name in column_names:
            rows = sample_rows(rate)
            set_values(
                name, rows, pl.Series([corrupt_value(value, random) for value in columns[name][rows]], dtype=pl.String)
            )
    first_names, last_names = columns["first_name"][swapped], columns["last_name"][swapped]
    set_values("first_name", swapped, last_names)
    set_values("last_name", swapped, first_names)
    return pl.DataFrame(columns)


def _shuffle_and_assign_ids(records: pl.DataFrame, prefix: str, rng: np.random.Generator) -> pl.DataFrame:
    number = pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(len(str(records.height)))
    return records[rng.permutation(records.height)].select((prefix + number).alias("id"), pl.all())


def _build_ground_truth(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    pairs = a.select("person", id_a="id").join(b.select("person", id_b="id"), on="person")
    return pairs.drop("person").sort("id_a", "id_b")
