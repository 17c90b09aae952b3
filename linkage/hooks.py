"""Callbacks through which `linkage` calls `annotations` without importing it. `annotations.apps` sets them."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from linkage.models import Project, Run


class QueueForecast(NamedTuple):
    pair_count: int
    vote_count: int
    """The votes that those pairs still need."""
    grouped_count: int
    """An estimate of the further pairs that get a vote because they share a group's screen."""


forecast_queue: Callable[[Run, pl.DataFrame], QueueForecast]
"""Returns the size that the review queue would have if the run had the given possible matches (left, right)."""

load_labels: Callable[[Run], pl.DataFrame]
"""Returns the pair key and match of the labels that a run is trained on and constrained by."""

write_preview: Callable[[Run], None]
"""Stores how a held run differs from the current result."""

after_run: list[Callable[[Run], Callable[[], None] | None]] = []
"""Called in order before a run becomes the current result, as it finishes or is published. An exception prevents that.

The run may still be cancelled, so a callback must change nothing visible. It returns any such change as a function,
which is called in the transaction that makes the run the current result, and must therefore be quick.
"""

before_project_delete: list[Callable[[Project], None]] = []
"""Called before a project's files and rows are deleted."""

after_project_change: list[Callable[[Project], object]] = []
"""Called after the transaction that changed a project's members, their roles or its current datasets."""


def notify_project_change(project: Project) -> None:
    for callback in after_project_change:
        callback(project)
