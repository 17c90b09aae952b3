"""Runs the tasks of one step at a time. A task's files depend only on its arguments, so it may be repeated."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

import cloudpickle
import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.partitioned.workspace import Workspace
from linkage.engine.progress import StageTracker

# The text of the records that one task handles. Its peak memory is about twenty times this.
PARTITION_BYTES = 48 * 1024**2
# A shuffle writes a file for each two tasks, so many small tasks are slow.
MAX_OVERPARTITIONING = 4
PROGRESS_INTERVAL_SECONDS = 0.25


@dataclass
class TaskRunner:
    executor: Executor
    thread_count: int
    """Of all workers together. Like `partition_bytes`, it affects the partitions but never the result."""
    workspace: Workspace
    stages: StageTracker = field(default_factory=StageTracker)
    partition_bytes: int = PARTITION_BYTES
    _report_steps: Callable[[float], None] = lambda step_count: None
    _completed_step_count: int = 0

    def count_tasks(self, byte_count: float) -> int:
        """Return the number of tasks for that much data. Beyond one, it is rounded up to keep every thread busy."""
        task_count = max(ceil(byte_count / self.partition_bytes), 1)
        rounded_count = ceil(task_count / self.thread_count) * self.thread_count
        return min(rounded_count, MAX_OVERPARTITIONING * task_count) if task_count > 1 else 1

    @contextmanager
    def enter_stage(self, stage: str, step_count: int) -> Iterator[None]:
        """Time `stage`, and report its progress. It consists of about `step_count` calls of `run_tasks`."""
        with self.stages(stage) as progress:
            self._report_steps, self._completed_step_count = lambda count: progress(min(count / step_count, 1)), 0
            yield

    def run_tasks[Result](self, function: Callable[..., Result], *arguments: Iterable[object]) -> list[Result]:
        """Call `function` on the workers, as `map` would. Any exception here cancels the remaining calls."""
        # If Dask unpickled a task and failed, as for a missing plug-in, the worker would end instead of the task.
        tasks = (
            cloudpickle.dumps(partial(function, *task_arguments)) for task_arguments in zip(*arguments, strict=True)
        )
        futures = [self.executor.submit(run_task, self.workspace, pl.__version__, task) for task in tasks]
        try:
            pending = set(futures)
            while pending:
                completed, pending = wait(pending, PROGRESS_INTERVAL_SECONDS, FIRST_EXCEPTION)
                if any(future.exception() for future in completed):
                    break
                self._report_steps(self._completed_step_count + 1 - len(pending) / len(futures))
            self._completed_step_count += 1
            # In order, so that the error of the first failed task is raised whichever failed first.
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()


def run_task(workspace: Workspace, polars_version: str, pickled_task: bytes) -> Any:
    if pl.__version__ != polars_version:  # Its hashes differ between versions.
        raise InputError(
            f"A worker has polars {pl.__version__}, not {polars_version}. Install the same on every machine."
        )
    if not workspace.is_open():
        raise InputError(
            f"A worker cannot read {workspace.url}. Every worker needs the work directory under the same path or URL."
        )
    try:
        return cloudpickle.loads(pickled_task)()
    except ModuleNotFoundError as error:
        raise InputError(f"A worker lacks the module {error.name}. Install the same on every machine.") from error
    finally:
        if not workspace.is_open():
            workspace.delete()
