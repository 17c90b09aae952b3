"""Updates the current result for new versions of its datasets, in place of a full run where possible."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linkage.engine import incremental
from linkage.engine.arrays import IntArray
from linkage.engine.autoconfig.rule_encoding import encode_rules
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import SourceCollection
from linkage.engine.data.versions import UNCHANGED
from linkage.engine.errors import InputError
from linkage.engine.preprocessing.encoding import encode_changed_records
from linkage.engine.progress import StageTracker
from linkage.models import Dataset, Project, Run
from linkage.services.datasets import diffs
from linkage.services.runs import comparison_store, label_overlay, learning_curve, outputs

# If a larger fraction of the records has changed since the last full run, fields, rules and model are inferred again.
MAX_CHANGED_FRACTION = 0.2


@dataclass(frozen=True)
class IncrementalRun:
    update: incremental.IncrementalUpdate
    changed_record_count: int
    needs_retraining: bool
    """Whether the labels differ substantially from those that the retained model was trained on."""


def can_update_incrementally(project: Project, datasets: list[Dataset], requested: dict[str, Any]) -> bool:
    """Whether `datasets` differ little from those of the current result, and `requested` not at all."""
    current_run = project.current_run
    if (
        not current_run
        or datasets == current_run.datasets
        or len(datasets) != len(current_run.datasets)
        or requested not in (current_run.requested, current_run.config)
    ):
        return False
    if current_run.summary["dates_assumed"]:  # New records may reverse the inferred day-month order.
        return False
    versions = zip(current_run.datasets, datasets, strict=True)
    if any(set(old.compared_columns) != set(new.compared_columns) for old, new in versions):
        return False
    is_changed = diffs.diff_datasets(current_run.datasets, datasets)["change"] != UNCHANGED
    changed_count = is_changed.sum() + sum(update["differing"] for update in current_run.updates)
    return changed_count <= MAX_CHANGED_FRACTION * len(is_changed)


def update_incrementally(
    run: Run, sources: SourceCollection, labels: Labels, stages: StageTracker
) -> IncrementalRun | None:
    """Return None if a full run is needed. Otherwise the new comparison vectors have been stored."""
    current_run = run.project.current_run
    if (
        not current_run
        or run.purpose != Run.Purpose.MATCHING
        or not can_update_incrementally(run.project, run.datasets, run.requested)
    ):
        return None
    diff = diffs.diff_datasets(current_run.datasets, run.datasets)
    unchanged, index_mapping = diff.filter(change=UNCHANGED), np.full(current_run.pair_space.record_count, -1, np.int32)
    index_mapping[unchanged["old"].to_numpy()] = unchanged["new"].to_numpy()
    with stages("preparing"):
        previous_result = outputs.read_result(current_run, label_overlay.load_frozen_labels(current_run))
        fields = previous_result.config.fields
        records = encode_changed_records(
            sources,
            fields,
            run.pair_space,
            comparison_store.load_previous_encoding(current_run, fields, index_mapping),
        )
    try:
        update = incremental.update_result(
            records, previous_result, index_mapping, labels, stages, encode_rules(sources, previous_result.config)
        )
    except InputError:
        # The retained rules may exceed the pair budget on the new records. A full run infers others or reports it.
        return None
    comparison_store.extend_comparisons(
        run, current_run, index_mapping, update.new_candidates, len(diff) - len(unchanged)
    )
    return IncrementalRun(
        update, sources.record_count - len(unchanged), _is_model_outdated(current_run, run, index_mapping)
    )


def _is_model_outdated(current_run: Run, run: Run, index_mapping: IntArray) -> bool:
    """Whether enough labels are new, or any was revoked. A label on a changed record does not count as revoked."""
    previous_labels, labels = (
        outputs.scan_frozen_labels(current_run).collect(),
        outputs.scan_frozen_labels(run).collect(),
    )
    removed_pairs = Pairs.from_frame(
        label_overlay.add_record_indices(
            current_run, previous_labels.join(labels, on=previous_labels.columns, how="anti")
        )
    )
    added_labels = labels.join(previous_labels, on=labels.columns, how="anti")
    has_revoked_label = bool((removed_pairs.remap_records(index_mapping).left >= 0).any())
    return has_revoked_label or len(added_labels) >= learning_curve.get_retraining_threshold(current_run)
