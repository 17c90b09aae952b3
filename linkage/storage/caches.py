"""Invalidation of the in-memory caches of every process, after an erasure has rewritten stored files in place.

A cache of stored data is Django's, or a module-level `lru_cache` with a `maxsize`. An unbounded one holds constants.
"""

import sys
import threading
import time
from contextlib import suppress
from functools import _lru_cache_wrapper
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.core.cache import cache

from linkage.storage.atomic import write_atomically
from linkage.storage.locks import prepare_lock_path

PACKAGE_PREFIXES = ("linkage.", "annotations.", "tailor_web.")
POLL_INTERVAL_SECONDS = 1

_cached_generation = ""


def invalidate_caches() -> None:
    with write_atomically(_get_generation_path()) as path:
        path.write_text(uuid4().hex)
    clear_stale_caches()


def clear_stale_caches() -> None:
    """Clear this process's caches if any process has called `invalidate_caches` since they were last cleared."""
    global _cached_generation
    with suppress(FileNotFoundError):
        if (generation := _get_generation_path().read_text()) != _cached_generation:
            _clear_caches()
            _cached_generation = generation


def start_cache_watcher() -> None:
    """Without it, an idle process would retain erased values until its next request or job."""

    def poll_generation() -> None:
        while True:
            time.sleep(POLL_INTERVAL_SECONDS)
            clear_stale_caches()

    threading.Thread(target=poll_generation, daemon=True).start()


def _clear_caches() -> None:
    cache.clear()
    for name, module in sys.modules.copy().items():
        if name.startswith(PACKAGE_PREFIXES):
            for value in vars(module).copy().values():
                if type(value) is _lru_cache_wrapper and value.cache_info().maxsize:
                    value.cache_clear()


def _get_generation_path() -> Path:
    return prepare_lock_path(settings.MEDIA_ROOT, "cache-generation")
