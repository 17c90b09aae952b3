"""The process that executes jobs. It reads requests from stdin and writes messages to stdout, as JSON Lines."""

import json
import logging
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import django
from django.db import InterfaceError, OperationalError, connection, connections

from linkage.engine.errors import InputError
from linkage.jobs.registry import get_job_function
from linkage.storage.atomic import is_disk_full_error
from linkage.storage.caches import clear_stale_caches, start_cache_watcher

logger = logging.getLogger("linkage.jobs.worker")


def send_message(**message: Any) -> None:
    os.write(MESSAGE_DESCRIPTOR, (json.dumps(message, allow_nan=False) + "\n").encode())


def is_disconnect(error: BaseException) -> bool:
    """Django's OperationalError also covers exceeded limits and timeouts, and for most of SQLite's errors."""
    if connection.vendor != "postgresql" or not isinstance(error, OperationalError | InterfaceError):
        return False
    # An error that the client raises has no SQLSTATE. Class 08 is "connection exception", and 57P a server shutdown.
    sqlstate = getattr(error.__cause__, "sqlstate", None)
    return sqlstate is None or sqlstate.startswith(("08", "57P"))


def classify_failure(error: BaseException) -> dict[str, str]:
    """The key `error` fails the job, and the key `interrupted` retries it."""
    if is_disk_full_error(error):
        return {"error": "The server's disk is full. Free some space, then try again. Earlier results are untouched."}
    if isinstance(error, MemoryError):
        return {"error": "The server ran out of memory. Try fewer records or a lower pair budget, or add memory."}
    if is_disconnect(error):
        return {"interrupted": "the connection to the database was lost"}
    if isinstance(error, OperationalError):
        return {"error": "The database refused the work, or was too busy for it. The server's log has the details."}
    return {"error": f"Tailor met an unexpected error ({type(error).__name__}). The server's log has the details."}


def execute_job(function: str, arguments: dict[str, Any]) -> None:
    def progress(stage: str, fraction: float) -> None:
        send_message(stage=stage, fraction=float(fraction))

    try:
        clear_stale_caches()
        send_message(result=get_job_function(function)(progress, **arguments))
    except InputError as error:
        send_message(error=str(error))
    except BaseException as error:  # A panic in polars is not an Exception.
        logger.exception("%s failed", function)
        send_message(**classify_failure(error))
    finally:
        connections.close_all()


def read_requests(requests: SimpleQueue) -> None:
    for line in sys.stdin:
        requests.put(json.loads(line))
    # stdin closes however the worker exits, and no job may outlive its worker.
    os._exit(0)


def main() -> None:
    if sys.platform != "win32":
        # Requests take priority over jobs. Threads inherit the niceness, so it is set before any starts.
        os.nice(15)
    requests: SimpleQueue = SimpleQueue()
    threading.Thread(target=read_requests, args=[requests], daemon=True).start()
    with suppress(OSError):
        # When memory runs out, Linux should kill this process rather than the web server or the database.
        Path("/proc/self/oom_score_adj").write_text("1000")
    django.setup()
    start_cache_watcher()
    while True:
        execute_job(**requests.get())


if __name__ == "__main__":
    # Anything that a library prints goes to the log instead of the message stream.
    MESSAGE_DESCRIPTOR = os.dup(1)
    os.dup2(2, 1)
    main()
