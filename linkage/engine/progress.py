import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

logger = logging.getLogger(__name__)

type ProgressCallback = Callable[[str, float], None]

# The start and end of each stage, as fractions of a typical run.
STAGE_PROGRESS_RANGES = {
    "reading": (0.0, 0.1),
    "preparing": (0.1, 0.3),
    "searching": (0.3, 0.45),
    "comparing": (0.45, 0.75),
    "deciding": (0.75, 0.9),
    "resolving": (0.9, 1.0),
}


def ignore_progress(stage: str, fraction: float) -> None:
    """The default `ProgressCallback`."""


@dataclass
class StageTracker:
    """Times the stages of a run, and reports the completed fraction of the whole run."""

    progress: ProgressCallback = ignore_progress
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[Callable[[float], None]]:
        """Enter `stage`. The yielded callback takes the completed fraction of that stage."""
        (start_fraction, end_fraction), start_time = STAGE_PROGRESS_RANGES[stage], time.perf_counter()
        self.progress(stage, start_fraction)
        yield lambda fraction: self.progress(stage, start_fraction + fraction * (end_fraction - start_fraction))
        elapsed_seconds = time.perf_counter() - start_time
        self.seconds[stage] = self.seconds.get(stage, 0) + elapsed_seconds
        logger.debug("Stage %s took %.3f s", stage, elapsed_seconds)
