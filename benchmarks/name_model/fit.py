"""Fits the name matcher's built-in parameters to a directory of gold files, and writes them into the package.

python -m benchmarks.name_model.fit DIRECTORY
"""

import argparse
import json
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.name_model.data import read_gold_directory
from benchmarks.name_model.examples import simulate_name_pairs
from benchmarks.name_model.letters import fit_letters
from benchmarks.name_model.network import MIN_COEFFICIENTS, fit_network
from linkage.engine.names.config import EntityType
from linkage.engine.names.folds import assign_name_folds
from linkage.engine.names.matcher import Matcher
from linkage.engine.names.model import TABLES_DIRECTORY, NameModel

FOLD_COUNT = 4
SIMULATED_WEIGHT = 0.5
# F1 peaks at a probability below 0.5. This offset moves that point to a score of 0.5.
LOG_ODDS_OFFSET = 0.3


def fit_name_model(pairs: pl.DataFrame) -> tuple[dict[str, Any], dict[str, Any]]:
    """The letter costs and the networks, as `NameModel.from_parameters` takes them."""
    return fit_letters(pairs), fit_networks(compute_out_of_fold_features(pairs))


def compute_out_of_fold_features(pairs: pl.DataFrame) -> pl.DataFrame:
    """Compute each pair's features with letter costs fitted without its fold, as they will be for new names."""
    pairs = pairs.filter(pl.col("entity_type").is_in(MIN_COEFFICIENTS))
    pairs = pairs.with_columns(fold=assign_name_folds(pairs, FOLD_COUNT), simulated=False)
    parts = []
    for fold in range(FOLD_COUNT):
        model = NameModel.from_parameters(fit_letters(pairs.filter(pl.col("fold") != fold)), {})
        held_out = pairs.filter(fold=fold)
        for (entity_type,), rows in pl.concat([held_out, simulate_name_pairs(held_out)]).group_by(
            "entity_type", maintain_order=True
        ):
            batches = Matcher(EntityType(entity_type), model=model).compare(rows)
            parts.append(
                rows.with_columns(features=pl.concat(pl.DataFrame(batch.features) for batch in batches).to_struct())
            )
    return pl.concat(parts)


def fit_networks(pairs: pl.DataFrame) -> dict[str, Any]:
    # Some files label the members of a numbered series, such as Fund II and Fund III, as matches. Fitted to those,
    # a network would inflate every other feature to offset the lower bound on `same_number`.
    has_number_conflict = pl.col("features").struct.field("same_number") < 0
    pairs = pairs.remove(has_number_conflict, pl.col("match"), entity_type="ORGANIZATION")
    # Pair weights fall with the square root of the file size, so that large files do not dominate.
    size = (~pl.col("simulated")).sum().over("file")
    pairs = pairs.with_columns(
        weight=(size.max() / size).sqrt() * pl.when("simulated").then(SIMULATED_WEIGHT).otherwise(1)
    )
    networks = {}
    for (entity_type,), rows in pairs.group_by("entity_type", maintain_order=True):
        features = {column.name: column.to_numpy() for column in rows["features"].struct.unnest()}
        network = fit_network(entity_type, features, rows["match"].to_numpy(), rows["weight"].to_numpy())
        networks[entity_type] = network | {"offset": round(network["offset"] + LOG_ODDS_OFFSET, 3)}
    return networks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    for name, parameters in zip(
        ("letters", "networks"), fit_name_model(read_gold_directory(parser.parse_args().directory)), strict=True
    ):
        # A line per script or entity type keeps the files small, and a change to them somewhat readable.
        lines = (f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in parameters.items())
        (TABLES_DIRECTORY / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
