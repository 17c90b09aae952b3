from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import polars as pl

# Unlike `os.cpu_count`, this respects a container's CPU limit.
CPU_COUNT = pl.thread_pool_size()
MAX_THREADS = 8


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Run `map` on threads. They run in parallel because numpy, polars and rapidfuzz release the GIL."""
    pool = ThreadPoolExecutor(min(CPU_COUNT, MAX_THREADS))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
