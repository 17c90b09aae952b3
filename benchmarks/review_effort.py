"""Compares the effort and the final F1 of pair-by-pair review with those of the other review modes, on the same run.

Simulated annotators, once perfect and once 3% wrong, work on the product's own queue of possible matches. It exits
non-zero unless all modes together need at most a third of the actions, with a mean F1 at most 0.005 lower.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.installation import create_installation

ERROR_RATES = (0.0, 0.03)
MAX_ACTION_RATIO = 1 / 3
MAX_F1_LOSS = 0.005


BASELINE, ALL_MODES = "pair by pair", "all modes"


def read_cardinality(directory: Path) -> str:
    """A CSV file beside `directory` may give its `tailor link` flag, in the columns `set` and `flags`."""
    for path in sorted(directory.parent.glob("*.csv")):
        table = pl.read_csv(path, infer_schema=False)
        if {"set", "flags"} <= set(table.columns):
            for flag in table.filter(set=directory.name)["flags"].drop_nulls():
                return flag.removeprefix("--")
    return "many-to-many"


def create_linked_project(directory: Path, votes_per_pair: int) -> tuple[Any, Any, list[Any]]:
    """Return a project with a finished run, its admin and its annotators."""
    from django.contrib.auth.models import User
    from django.core.files.base import ContentFile

    from annotations.services.review.synchronization import update_review_settings
    from linkage.services.datasets import uploads
    from linkage.services.projects.lifecycle import create_project
    from linkage.services.runs.lifecycle import start_run

    admin, *annotators = (User.objects.get_or_create(username=f"user{n}")[0] for n in range(votes_per_pair + 1))
    paths = sorted(directory.glob("[a-z].csv"))
    kind = {1: "deduplicate", 2: "link"}.get(len(paths), "resolve")
    project = create_project(admin, directory.name, kind, read_cardinality(directory))
    for annotator in annotators:
        project.memberships.create(user=annotator, role="annotator")
    for path in paths:
        uploads.add_dataset(project, path.stem, ContentFile(path.read_bytes(), path.name), admin, "id")
    update_review_settings(project, admin, {"votes_per_pair": votes_per_pair, "teaching_pairs": 0, "retrain": False})
    if not (run := start_run(project, admin)).finished_at:
        raise RuntimeError(f"The run on {directory} failed: {run.job and run.job.error}")
    project.refresh_from_db()
    return project, admin, annotators


def load_true_entities(run: Any, directory: Path) -> np.ndarray:
    """Return the true entity of each record index."""
    from linkage.services.datasets.pair_keys import locate_pairs
    from linkage.services.runs.label_overlay import add_record_indices

    id_pairs = pl.read_csv(directory / "truth.csv", infer_schema=False, new_columns=["key_a", "key_b"])
    pair_keys = locate_pairs(run.project, run.datasets, id_pairs.with_columns(source_a=None, source_b=None))
    pairs, size = add_record_indices(run, pair_keys), run.pair_space.record_count
    edges = coo_array((np.ones(len(pairs)), (pairs["left"], pairs["right"])), (size, size))
    return connected_components(edges, directed=False)[1]


def compute_entity_f1(project: Any, true_entities: np.ndarray) -> float:
    """Return the pairwise F1 of the project's entities under its current labels."""
    from annotations.services.results.entities import refresh_entity_snapshot
    from linkage.services.entities.snapshots import read_snapshot_table

    pair_space = project.current_run.pair_space
    entities = read_snapshot_table(refresh_entity_snapshot(project).snapshot, "members")["entity_id"].to_numpy()

    def count_pairs(*labels: np.ndarray) -> int:
        cluster_ids = np.unique(np.column_stack(labels), axis=0, return_inverse=True)[1]
        return int(pair_space.count_pairs(pair_space.count_records_by_source(cluster_ids)).sum())

    return 2 * count_pairs(entities, true_entities) / (count_pairs(entities) + count_pairs(true_entities))


def reset_queue(project: Any, strategy: str) -> None:
    """Delete every answer, and queue the current run's possible matches again."""
    from django.db import transaction

    from annotations.models import ReviewSettings
    from annotations.services.review import queue, run_queue

    queue.clear_queue(project)
    project.pattern_groups.all().delete()
    project.ruling_batches.all().delete()
    modes = {"combine_pairs": strategy != BASELINE, "imply_labels": strategy != BASELINE, "list_pairs": False}
    ReviewSettings.objects.filter(project=project).update(filled_by=None, **modes)
    transaction.atomic(run_queue.stage_queue_update(project.current_run))()


def measure_dataset(directory: Path, arguments: argparse.Namespace) -> list[dict[str, Any]]:
    from annotations.services.review.pair_graph import Node
    from annotations.services.review.synchronization import synchronize_queue
    from benchmarks.simulated_reviewers import SimulatedTeam
    from linkage.services.datasets.records import load_record_ids

    project, admin, annotators = create_linked_project(directory, arguments.votes_per_pair)
    run, rows = project.current_run, []
    true_entities = load_true_entities(run, directory)
    nodes = (Node(index, key) for index, dataset in enumerate(run.datasets) for key in load_record_ids(dataset))
    entities_by_node = dict(zip(nodes, true_entities.tolist(), strict=True))
    unreviewed_f1 = compute_entity_f1(project, true_entities)
    print(f"{directory.name}: {run.summary['possible']:,} possible matches, F1 {unreviewed_f1:.4f} without review")
    for error_rate in ERROR_RATES:
        for strategy in BASELINE, ALL_MODES:
            reset_queue(project, strategy)
            team = SimulatedTeam(synchronize_queue(project), admin, annotators, entities_by_node, error_rate)
            if strategy == BASELINE:
                team.review_queue()
            else:
                if not arguments.without_lists:
                    team.enable_lists()
                team.decide_patterns()
                team.review_while_worthwhile()
            f1 = compute_entity_f1(project, true_entities)
            rows.append({"strategy": strategy, "error_rate": error_rate, **vars(team.effort), "f1": f1})
            print_row(rows[-1])
            for estimate, true_count in team.estimates if not error_rate else []:
                interval = f"{estimate.low:,.0f} to {estimate.high:,.0f}"
                print(f"    Matches left to find: {true_count:,}, estimated {estimate.value:,.0f} ({interval})")
    return rows


def print_row(row: dict[str, Any]) -> None:
    print(
        f"  {row['error_rate']:.0%} wrong, {row['strategy']:<12} {row['action_count']:>7,} actions "
        f"{row['screen_count']:>7,} screens {row['shown_record_count']:>7,} records shown  F1 {row['f1']:.4f}",
        flush=True,
    )


def main(arguments: argparse.Namespace) -> bool:
    from django.conf import settings

    settings.JOBS_INLINE = True
    rows = [row for directory in arguments.directories for row in measure_dataset(directory, arguments)]
    groups = pl.DataFrame(rows).group_by("error_rate", "strategy", maintain_order=True)
    totals = groups.agg(pl.exclude("f1").sum(), pl.col("f1").mean())
    print("Total, with the mean F1")
    for row in totals.to_dicts():
        print_row(row)
    is_met = True
    for error_rate in ERROR_RATES:
        baseline, all_modes = totals.filter(error_rate=error_rate).to_dicts()
        action_ratio = all_modes["action_count"] / max(1, baseline["action_count"])
        f1_loss = baseline["f1"] - all_modes["f1"]
        print(f"{error_rate:.0%} wrong: {action_ratio:.1%} of the actions, mean F1 {-f1_loss:+.4f}")
        is_met &= action_ratio <= MAX_ACTION_RATIO and f1_loss <= MAX_F1_LOSS
    print("Met" if is_met else "MISSED")
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path, metavar="DIRECTORY")
    parser.add_argument("--votes-per-pair", type=int, default=1, choices=range(1, 10))
    parser.add_argument("--without-lists", action="store_true", help="measure the other modes alone")
    arguments = parser.parse_args()
    for directory in arguments.directories:
        if not (directory / "truth.csv").exists():
            parser.error(f"{directory} must hold a.csv, optionally b.csv and further tables, and truth.csv")
    with create_installation():
        sys.exit(0 if main(arguments) else 1)
