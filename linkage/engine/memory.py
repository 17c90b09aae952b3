"""Refuses an input that one process cannot link in this machine's memory."""

import sys
from collections.abc import Sequence
from pathlib import Path
lazy import resource

lazy import psutil

from linkage.engine.errors import SizeLimitError
from linkage.engine.io.readers.limits import GIGABYTE
from linkage.engine.io.readers.parquet_directories import list_parquet_files, measure_parquet_file
from linkage.engine.io.readers.table import PARQUET_SIGNATURE

# The least that a run has been measured to need, so that an input that may fit is not refused. See docs/cluster.md.
MEMORY_PER_TEXT_BYTE, MEMORY_PER_PARQUET_CELL = 4, 40
# Any machine that starts the program has this much.
MIN_MEMORY_BYTES = GIGABYTE // 4
CONTROL_GROUP_LIMIT_PATHS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]


def get_memory_limit() -> int:
    """Return the smallest of the machine's, the container's and the process's limit, in bytes."""
    limits = [psutil.virtual_memory().total]
    if sys.platform != "win32":
        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    texts = [path.read_text().strip() for path in CONTROL_GROUP_LIMIT_PATHS if path.exists()]
    return min(limit for limit in [*limits, *(int(text) for text in texts if text.isdigit())] if limit > 0)


def estimate_memory(path: Path) -> int:
    if path.is_dir():
        return sum(map(estimate_memory, list_parquet_files(path)))
    if not path.is_file():  # Reading the start of a pipe would consume it.
        return 0
    with path.open("rb") as file:
        if not PARQUET_SIGNATURE.match(file.read(5)):
            return MEMORY_PER_TEXT_BYTE * path.stat().st_size
    row_count, column_count = measure_parquet_file(path, path.name)
    return MEMORY_PER_PARQUET_CELL * row_count * column_count


def check_memory(paths: Sequence[Path]) -> None:
    required_bytes = sum(map(estimate_memory, paths))
    if required_bytes > MIN_MEMORY_BYTES and required_bytes > (limit := get_memory_limit()):
        raise SizeLimitError(
            f"Linking {' and '.join(path.name for path in paths)} needs at least {required_bytes / GIGABYTE:.1f} GB "
            f"of memory, and {limit / GIGABYTE:.1f} GB are available."
        )
