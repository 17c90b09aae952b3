"""Repeats the accuracy audit on runs with known ground truth, and prints its bias, interval width and coverage.

The records are generated people, and answers are simulated from the ground truth. Exits with 1 if an interval for
precision or recall contains the true value in under 92% of the repeats.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial

import numpy as np
import polars as pl

from benchmarks.datasets import generate_labelled_sources
from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import SourceCollection
from linkage.engine.evaluation.audit import allocation, estimates, strata, substrata
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.pipeline import link_sources

MIN_COVERAGE = 0.92
METRICS = ("precision", "recall", "f1")
HIGH_CORRUPTION = {"typos": 0.35, "phonetic": 0.2, "swaps": 0.15, "wrong_dates": 0.3, "moves": 0.5, "missing": 0.25}
SETTINGS = {
    "easy": {"typos": 0.03, "moves": 0.02, "missing": 0.01, "households": 0.05},
    "usual": {},
    "dirty": HIGH_CORRUPTION | {"households": 0.6},
    "few duplicates": HIGH_CORRUPTION | {"duplicates": 0.02},
    "two tables": HIGH_CORRUPTION | {"tables": 2},
}


def build_candidate_frame(
    sources: SourceCollection, ground_truth: Pairs, config: Config, labels: Labels
) -> tuple[pl.DataFrame, Pairs]:
    """Return a run's candidates, each with its true `answer`, and the run's query pairs."""
    result = link_sources(sources, config, labels)
    scored_pairs = result.scored_pairs
    frame = pl.DataFrame(
        {
            "pair": scored_pairs.pairs.packed,
            "probability": scored_pairs.match_probability,
            "decision": scored_pairs.decision,
            "guess": scored_pairs.predicted_match,
            "answer": ground_truth.find_indices(scored_pairs.pairs) >= 0,
        }
    )
    label = pl.when(pl.Series(scored_pairs.is_labelled)).then("answer")
    return frame.with_columns(label=label, is_unresolved=False, held_out=False), result.query_pairs


def link_and_retrain(
    sources: SourceCollection, ground_truth: Pairs, config: Config
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the candidates of a run without labels, and of one retrained on its first 100 query pairs."""
    original, query_pairs = build_candidate_frame(sources, ground_truth, config, Labels())
    labelled_pairs = Pairs.union([query_pairs[:100]])
    labels = Labels(labelled_pairs, ground_truth.find_indices(labelled_pairs) >= 0)
    return original, build_candidate_frame(sources, ground_truth, config, labels)[0]


def generate_run_frames(record_count: int, overrides: dict[str, float]) -> tuple[pl.DataFrame, pl.DataFrame]:
    sources, ground_truth = generate_labelled_sources(records=record_count, **overrides)
    config = Config(cardinality="one-to-one" if len(sources.sources) > 1 else "many-to-many")
    return link_and_retrain(sources, ground_truth, config)


class AuditSimulation:
    """The uses of an audit of the `original` run. Each draws a new sample and returns the substrata with its counts."""

    def __init__(self, original: pl.DataFrame, retrained_frame: pl.DataFrame, sample_size: int) -> None:
        self.sample_size, self.rng, self.strata = sample_size, np.random.default_rng(0), strata.build_strata(original)
        self.original = substrata.assign_substrata(strata.assign_strata(original, self.strata))
        self.retrained = substrata.assign_substrata(
            retrained_frame.join(self.original.select("pair", "stratum"), on="pair")
        )
        self.substrata = substrata.count_substrata(self.original)
        self.retrained_substrata = substrata.count_substrata(self.retrained)
        self.allocation = allocation.allocate_sample(self.strata, self.substrata, [0] * len(self.strata), sample_size)

    def draw_sample(self, answered_fraction: float = 1) -> list[substrata.Substratum]:
        return substrata.add_sample_counts(
            self.substrata,
            strata.draw_stratified_sample(self.original, self.allocation, self.rng).head(
                int(self.sample_size * answered_fraction)
            ),
        )

    def draw_extended_sample(self) -> list[substrata.Substratum]:
        sample = strata.draw_stratified_sample(self.original, self.allocation, self.rng)
        additional_allocation = allocation.allocate_sample(
            self.strata, substrata.add_sample_counts(self.substrata, sample), self.allocation, self.sample_size
        )
        added = strata.draw_stratified_sample(
            self.original.join(sample, on="pair", how="anti", maintain_order="left"), additional_allocation, self.rng
        )
        return substrata.add_sample_counts(self.substrata, pl.concat([sample, added]))

    def draw_sample_for_retrained_run(self) -> list[substrata.Substratum]:
        sample = strata.draw_stratified_sample(self.original, self.allocation, self.rng)
        return substrata.add_sample_counts(self.retrained_substrata, self.retrained.join(sample, on="pair", how="semi"))

    def get_scenarios(self) -> dict[str, tuple[Callable[[], list[substrata.Substratum]], pl.DataFrame]]:
        return {
            "whole": (self.draw_sample, self.original),
            "half answered": (partial(self.draw_sample, 0.5), self.original),
            "extended": (self.draw_extended_sample, self.original),
            "later run": (self.draw_sample_for_retrained_run, self.retrained),
        }


def evaluate_intervals(simulation: AuditSimulation, repeats: int) -> Iterator[dict[str, object]]:
    for use, (audit, frame) in simulation.get_scenarios().items():
        accuracies = [estimates.estimate_accuracy(simulation.strata, audit()) for _ in range(repeats)]
        with_review = frame["answer"].zip_with(frame["is_reviewed"], frame["guess"])
        for view, predicted in (("model_only", frame["guess"]), ("with_review", with_review)):
            matrix = ConfusionMatrix.from_predictions(predicted, frame["answer"])
            for metric in METRICS:
                true_value = getattr(matrix, metric)
                intervals = [getattr(getattr(accuracy, view).intervals, metric) for accuracy in accuracies]
                value, low, high = np.array([astuple(interval) for interval in intervals if interval]).T
                yield {
                    "use": use,
                    "figure": f"{metric} {view.replace('_', ' ')}",
                    "true": true_value,
                    "bias": value.mean() - true_value,
                    "width": (high - low).mean(),
                    "coverage": ((low - 1e-9 <= true_value) & (true_value <= high + 1e-9)).sum() / repeats,
                }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--size", type=int, default=400, help="pairs in each audit")
    arguments = parser.parse_args()
    min_coverage = 1.0
    for name, overrides in SETTINGS.items():
        simulation = AuditSimulation(*generate_run_frames(arguments.records, overrides), arguments.size)
        is_match = simulation.original["answer"]
        print(f"\n{name}: {len(is_match):,} candidates, {is_match.sum():,} of them matches")
        print(f"{'use':15}{'figure':24}{'true':>7}{'bias':>9}{'width':>7}{'coverage':>10}")
        for row in evaluate_intervals(simulation, arguments.repeats):
            print("{use:15}{figure:24}{true:7.3f}{bias:+9.4f}{width:7.3f}{coverage:10.1%}".format(**row), flush=True)
            min_coverage = min_coverage if str(row["figure"]).startswith("f1") else min(min_coverage, row["coverage"])
    print(f"\nLowest coverage for precision or recall: {min_coverage:.1%} (required: {MIN_COVERAGE:.0%})")
    return int(min_coverage < MIN_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
