import sys
from collections.abc import Iterator
from contextlib import contextmanager

from linkage.engine.progress import ProgressCallback, ignore_progress


@contextmanager
def show_terminal_progress() -> Iterator[ProgressCallback]:
    """Shows progress on one line of stderr if it is a terminal, and clears the line on exit."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    try:
        yield lambda stage, fraction: print(f"\r{fraction:4.0%} {stage}\033[K", end="", file=sys.stderr, flush=True)
    finally:
        print("\r\033[K", end="", file=sys.stderr)
