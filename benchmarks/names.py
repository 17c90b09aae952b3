"""Measures the name matcher.

    python -m benchmarks.names speed [--names N] [DIRECTORY]    pairs a second, and searches in N generated names
    python -m benchmarks.names accuracy DIRECTORY               F1 on names that the model was not fitted to
    python -m benchmarks.names accuracy DIRECTORY --leave-files-out

DIRECTORY holds gold files named like KIND_SOURCE.csv. `speed` exits non-zero if it misses a target.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np
import polars as pl

from benchmarks.name_model.data import read_gold_directory
from benchmarks.name_model.fit import compute_out_of_fold_features, fit_letters, fit_name_model, fit_networks
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.names.config import EntityType, MatchConfig
from linkage.engine.names.folds import assign_name_folds
from linkage.engine.names.gold import GoldPairs
from linkage.engine.names.matcher import Matcher
from linkage.engine.names.model import NameModel, load_built_in_model
from linkage.engine.names.search import NameIndex
from linkage.engine.names.tuning import tune_match_config
from linkage.engine.text.word_lists import read_word_list

PAIR_COUNT, QUERY_COUNT = 100_000, 200
MIN_PAIRS_PER_SECOND, MAX_SEARCH_SECONDS = 50_000, 0.2


def generate_names(count: int, random: Random) -> list[str]:
    """People with real given names. Half the surnames are common ones, and half are made up, so most are rare."""
    given = [name for line in read_word_list("cognates") for name in line if name.isascii()]
    common = [name for line in read_word_list("common_names") for name in line]
    syllables = [start + vowel + end for start in "bdfghklmnprstvz" for vowel in "aeiou" for end in ("", "", "n", "r")]

    def name() -> str:
        surname = random.choice([random.choice(common), "".join(random.choices(syllables, k=3))])
        return " ".join([*random.sample(given, random.choice([1, 1, 2])), surname]).title()

    return [name() for _ in range(count)]


def generate_variant(name: str, random: Random) -> str:
    *given, surname = name.split()
    index = random.randrange(len(surname))
    forms = [
        f"{surname}, {given[0]}",
        f"Dr {' '.join(given)} {surname}",
        f"{' '.join(given)} {surname[:index]}{random.choice('aeinrst')}{surname[index:]}",
        f"{''.join(given)}{surname}" if len(given) == 1 else f"{given[0]} {given[1][0]}. {surname}",
    ]
    return random.choice(forms)


def measure_pairs_per_second(title: str, pairs: pl.DataFrame) -> float:
    wall, cpu = time.perf_counter(), time.process_time()
    for (entity_type,), rows in pairs.group_by("entity_type"):
        Matcher(entity_type).score(rows)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{title:<40}{len(pairs) / wall:9,.0f} pairs a second ({len(pairs) / cpu:,.0f} per CPU second)")
    return len(pairs) / wall


def measure_name_speed(name_count: int, directory: Path | None) -> None:
    random = Random(0)
    for entity_type in EntityType:
        Matcher(entity_type).explain("to load the tables", "表")
    rates = (
        [measure_pairs_per_second("Gold files, every word new", read_gold_directory(directory))] if directory else []
    )
    names = generate_names(PAIR_COUNT, random)
    others = [generate_variant(random.choice([name, random.choice(names)]), random) for name in names]
    pairs = pl.DataFrame({"name1": names, "name2": others, "entity_type": "PERSON"})
    rates.append(measure_pairs_per_second("Generated people", pairs))
    names, start = generate_names(name_count, random), time.process_time()
    index = NameIndex.build(pl.DataFrame({"name": names}), EntityType.PERSON)
    print(f"Indexing {name_count:,} names: {time.process_time() - start:.1f} CPU seconds")
    seconds, retrieved_count, expected_count = [], 0, 0
    for name in random.sample(names, QUERY_COUNT):
        query, start = generate_variant(name, random), time.perf_counter()
        hits = index.search(pl.DataFrame({"name": [query]}), MatchConfig())
        seconds.append(time.perf_counter() - start)
        # Only a name that the matcher would have ranked among these hits can be missed by the index.
        if Matcher(EntityType.PERSON).explain(query, name).score > (hits["score"].min() if len(hits) == 20 else 0.5):
            expected_count, retrieved_count = expected_count + 1, retrieved_count + (name in hits["name"])
    median, p95_seconds = np.quantile(seconds, [0.5, 0.95])
    print(f"One search: median {median * 1000:.0f} ms, 95% under {p95_seconds * 1000:.0f} ms")
    print(
        f"The index found {retrieved_count} of the {expected_count} sought names that the matcher ranks in the first 20"
    )
    sys.exit(bool(min(rates) < MIN_PAIRS_PER_SECOND or p95_seconds > MAX_SEARCH_SECONDS))


def predict_name_matches(rows: pl.DataFrame, model: NameModel, config: MatchConfig | None = None) -> pl.Series:
    return Matcher(rows["entity_type"][0], config, model).score(rows)["predicted"]


def predict_cross_validated(pairs: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Everything is fitted to two thirds of the names, and the other third is decided, by default and tuned."""
    pairs = pairs.with_columns(third=assign_name_folds(pairs, 3))
    for third in range(3):
        model = NameModel.from_parameters(*fit_name_model(pairs.filter(pl.col("third") != third)))
        for _, file in pairs.group_by("file"):
            training_rows, rows = file.filter(pl.col("third") != third), file.filter(third=third)
            tuned = tune_match_config(
                GoldPairs(EntityType(file["entity_type"][0]), training_rows, training_rows), MatchConfig(), model
            ).config
            yield rows.select(
                "file",
                "match",
                default=predict_name_matches(rows, model),
                tuned=predict_name_matches(rows, model, tuned),
            )


def predict_with_file_left_out(pairs: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each file is decided by a model that was fitted without any of it."""
    features = compute_out_of_fold_features(pairs)
    for (name,), rows in pairs.group_by("file"):
        is_other_file = pl.col("file") != name
        same_type_features = features.filter(is_other_file, entity_type=rows["entity_type"][0])
        # Addresses have no network, since they follow rules.
        model = (
            NameModel.from_parameters(fit_letters(pairs.filter(is_other_file)), fit_networks(same_type_features))
            if len(same_type_features)
            else load_built_in_model()
        )
        yield rows.select("file", "match", file_left_out=predict_name_matches(rows, model))


def measure_name_accuracy(directory: Path, leave_files_out: bool) -> None:
    predictions = pl.concat(
        (predict_with_file_left_out if leave_files_out else predict_cross_validated)(read_gold_directory(directory))
    ).sort("file")
    files = predictions.partition_by("file", as_dict=True)
    for column in predictions.columns[2:]:
        f1 = {
            name: ConfusionMatrix.from_predictions(rows[column], rows["match"]).f1 or 0
            for (name,), rows in files.items()
        }
        lines = (f"  {name:<32}{value:.3f}" for name, value in (f1 | {"mean": mean(f1.values())}).items())
        print(column, *lines, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    subparsers = parser.add_subparsers(dest="job", required=True)
    speed_parser = subparsers.add_parser("speed")
    speed_parser.add_argument("directory", type=Path, nargs="?")
    speed_parser.add_argument("--names", type=int, default=1_000_000)
    accuracy_parser = subparsers.add_parser("accuracy")
    accuracy_parser.add_argument("directory", type=Path)
    accuracy_parser.add_argument("--leave-files-out", action="store_true")
    arguments = parser.parse_args()
    if arguments.job == "speed":
        measure_name_speed(arguments.names, arguments.directory)
    else:
        measure_name_accuracy(arguments.directory, arguments.leave_files_out)


if __name__ == "__main__":
    main()
