"""Rebuild the automatic model's parameters.

    python -m benchmarks.pair_model.train CACHE_DIRECTORY COLLECTION...

Each collection is a directory of labelled datasets, and may list their `tailor link` flags in flags.csv or peers.csv.
Each network is pretrained on generated datasets, and then fine-tuned with the others: with all for the shipped
parameters, and without one family for CACHE_DIRECTORY/context/FAMILY.npz, which `benchmarks.pair_model.evaluate` uses.
Delete a cached stage to compute it again.
"""

import argparse
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from zlib import crc32

import numpy as np

from benchmarks.pair_model.corpus import GENERATED_FAMILY, Dataset, compare_dataset, list_datasets, load_cached
from benchmarks.pair_model.examples import (
    adapt_to_dataset,
    build_context_examples,
    build_initial_examples,
    distort_scores,
)
from benchmarks.pair_model.optimizer import Examples, TrainingSettings, train_network
from linkage.engine.arrays import FloatArray
from linkage.engine.deciding.automatic import network, pair_features
from linkage.engine.deciding.automatic.context_features import DISTRIBUTION_FEATURES
from linkage.engine.deciding.automatic.model import adjust_offset
from linkage.engine.deciding.automatic.network import Ensembles, SetNetwork
from linkage.engine.deciding.automatic.sampling import draw_record_sample
from linkage.engine.parallel import CPU_COUNT

SHIPPED_PATH = network.PARAMETER_PATH
EXAMPLE_COUNT, ORIGINAL_EXAMPLE_COUNT = 1500, 6000
# The weight of a family's originals, and again of its variants. Few families have many originals.
FAMILY_WEIGHT, LARGE_FAMILY_WEIGHT, MIN_LARGE_FAMILY_SIZE = 0.6, 2, 4
# A generated dataset with more candidates takes long to score, and gives no context examples.
MAX_CONTEXT_CANDIDATE_COUNT = 60_000
FINE_TUNING_LEARNING_RATE = 0.002


def create_noise(*slices: slice) -> FloatArray:
    """Features that are constant within a dataset get more noise, so that a network cannot recognize datasets."""
    deviations = np.full(slices[-1].stop, 0.03, np.float32)
    deviations[np.r_[slices]] = 0.15
    return deviations


@dataclass(frozen=True)
class Stage:
    name: str
    settings: TrainingSettings
    member_count: int
    fine_tuning_step_count: int = 0
    """0 for a stage that learns from generated datasets alone, so that every family can share it."""
    generated_weight: float = 1
    """The weight of all generated datasets together in fine-tuning."""


PAIR_SETTINGS = TrainingSettings(
    (48, 24),
    (48, 24),
    step_count=8000,
    weight_decay=0.05,
    element_noise=create_noise(pair_features.COLUMN_FEATURES, pair_features.PARAMETER_FEATURES),
    shared_noise=create_noise(pair_features.TABLE_FEATURES, pair_features.DIAGNOSTIC_FEATURES),
)
CONTEXT_SETTINGS = TrainingSettings(
    (16,), (16,), step_count=3000, weight_decay=0.05, batch_size=512, element_noise=create_noise(DISTRIBUTION_FEATURES)
)
INITIAL = Stage("initial", TrainingSettings((48, 24), (32,), step_count=8000, weight_decay=0.05), 1)
PAIR = Stage("pair", PAIR_SETTINGS, 3, fine_tuning_step_count=1200, generated_weight=16)
CONTEXT = Stage("context", CONTEXT_SETTINGS, 2, fine_tuning_step_count=800, generated_weight=50)


@dataclass(frozen=True)
class Workspace:
    directory: Path
    datasets: list[Dataset]

    @cached_property
    def families(self) -> list[str]:
        return sorted({dataset.family for dataset in self.datasets})

    def get_parameter_path(self, stage: Stage, left_out_family: str = GENERATED_FAMILY) -> Path:
        """Return the file of the networks up to `stage`. The generated family is never left out."""
        family = left_out_family if stage.fine_tuning_step_count else GENERATED_FAMILY
        return self.directory / stage.name / f"{family}.npz"

    def compute_weight(self, dataset: Dataset, stage: Stage) -> float:
        group_size = sum(
            (other.family, other.is_variant) == (dataset.family, dataset.is_variant) for other in self.datasets
        )
        if dataset.family == GENERATED_FAMILY:
            return stage.generated_weight / group_size
        is_large = group_size >= MIN_LARGE_FAMILY_SIZE and not dataset.is_variant
        return (LARGE_FAMILY_WEIGHT if is_large else FAMILY_WEIGHT) / group_size


def use_parameters(path: Path) -> None:
    """Make the automatic model in this process use the networks in `path`."""
    network.PARAMETER_PATH = path


def save_ensembles(ensembles: Ensembles, path: Path) -> None:
    arrays = {
        f"{stage}.{member}.{part}.{index}": layer.astype(np.float16)
        for stage, networks in ensembles.items()
        for member, member_network in enumerate(networks)
        for part, layers in vars(member_network).items()
        for index, layer in enumerate(layers)
    }
    path.parent.mkdir(exist_ok=True)
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_examples(workspace: Workspace, stage: Stage, dataset: Dataset) -> Examples | None:
    example_count = ORIGINAL_EXAMPLE_COUNT if dataset.directory else EXAMPLE_COUNT
    is_generated = dataset.family == GENERATED_FAMILY
    if not (is_generated or stage.fine_tuning_step_count):
        return None

    def build_examples() -> Examples | None:
        if not (compared := compare_dataset(dataset, workspace.directory)):
            return None
        if stage.name == INITIAL.name:
            return build_initial_examples(compared, example_count)
        use_parameters(workspace.get_parameter_path(INITIAL))
        adapted = load_cached(
            workspace.directory / "adapted" / dataset.name, partial(adapt_to_dataset, compared, example_count)
        )
        if stage.name == PAIR.name:
            return adapted.examples
        if is_generated and len(compared.comparisons.candidates) > MAX_CONTEXT_CANDIDATE_COUNT:
            return None
        # Scores of a network that never saw the dataset's family calibrate the context network for new data.
        use_parameters(workspace.get_parameter_path(PAIR, dataset.family))
        fitted = adjust_offset(adapted.fitted, compared.comparisons, draw_record_sample(compared.comparisons, 0))
        log_odds = fitted.compute_log_odds(compared.comparisons.candidates)
        if is_generated:
            rng = np.random.default_rng(crc32(dataset.name.encode()))
            log_odds = distort_scores(log_odds, compared.comparisons.pair_space.is_bipartite, rng)
        return build_context_examples(compared, log_odds, example_count)

    return load_cached(workspace.directory / f"{stage.name}_examples" / dataset.name, build_examples)


def cache_examples(workspace: Workspace, stage: Stage, dataset: Dataset) -> None:
    load_examples(workspace, stage, dataset)


def train_member(workspace: Workspace, stage: Stage, seed: int) -> dict[str, SetNetwork]:
    """Return one member of the stage's ensemble for each left-out family."""
    parts, families = [], []
    for dataset in workspace.datasets:
        if examples := load_examples(workspace, stage, dataset):
            parts.append(replace(examples, weights=examples.weights * workspace.compute_weight(dataset, stage)))
            families += [workspace.families.index(dataset.family)] * len(examples.weights)
    examples, family_indices = Examples.concatenate(parts), np.array(families)
    is_generated = family_indices == workspace.families.index(GENERATED_FAMILY)
    settings = replace(stage.settings, seed=seed)
    base = train_network(replace(examples, weights=examples.weights * is_generated), settings)
    if not stage.fine_tuning_step_count:
        return {GENERATED_FAMILY: base}
    settings = replace(settings, step_count=stage.fine_tuning_step_count, learning_rate=FINE_TUNING_LEARNING_RATE)
    return {
        family: train_network(
            replace(examples, weights=examples.weights * (is_generated | (family_indices != index))), settings, base
        )
        for index, family in enumerate(workspace.families)
    }


def map_in_processes[Result](function: Callable[..., Result], *arguments: Iterable[object]) -> list[Result]:
    with ProcessPoolExecutor(CPU_COUNT) as pool:
        return list(pool.map(function, *arguments))


def train_stage(workspace: Workspace, stage: Stage, previous_stage: Stage | None) -> None:
    if workspace.get_parameter_path(stage).exists():
        return
    map_in_processes(partial(cache_examples, workspace, stage), workspace.datasets)
    members = map_in_processes(partial(train_member, workspace, stage), range(stage.member_count))
    for family in members[0]:
        ensembles = {stage.name: [networks[family] for networks in members]}
        if previous_stage:
            ensembles |= network.load_ensembles(workspace.get_parameter_path(previous_stage, family))
        save_ensembles(ensembles, workspace.get_parameter_path(stage, family))
    print(f"Trained the {stage.name} networks", flush=True)


def add_workspace_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("collections", type=Path, nargs="+")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_workspace_arguments(parser)
    arguments = parser.parse_args()
    workspace = Workspace(arguments.cache_directory, list_datasets(arguments.collections))
    for stage, previous_stage in ((INITIAL, None), (PAIR, INITIAL), (CONTEXT, PAIR)):
        train_stage(workspace, stage, previous_stage)
    workspace.get_parameter_path(CONTEXT).copy(SHIPPED_PATH)


if __name__ == "__main__":
    main()
