"""Connects to a Dask scheduler, or starts a cluster on this machine."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import dask
from botocore.exceptions import BotoCoreError
from distributed import Client, KilledWorker, LocalCluster
from distributed.scheduler import NoWorkerError

from linkage.engine.errors import InputError
from linkage.engine.parallel import CPU_COUNT
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.workspace import create_workspace
from linkage.engine.progress import StageTracker

LOCAL_ADDRESS, LOOPBACK_HOST = "local", "127.0.0.1"
CONNECT_TIMEOUT_SECONDS, WORKER_TIMEOUT_SECONDS = 15, 300
LOCAL_SETTINGS = {
    # Dask's default also sets MALLOC_TRIM_THRESHOLD_, with which every large array costs new page faults.
    "distributed.nanny.pre-spawn-environ": {"MALLOC_TRIM_THRESHOLD_": None},
    "distributed.scheduler.no-workers-timeout": WORKER_TIMEOUT_SECONDS,
    "distributed.worker.profile.enabled": False,
    # The HTTP servers cannot be turned off, and have no authentication.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def start_local_cluster(worker_count: int, is_encrypted: bool = True) -> Iterator[LocalCluster]:
    """Start single-threaded workers on loopback. TLS with a temporary certificate keeps other local users out."""
    with (
        dask.config.set(LOCAL_SETTINGS),
        LocalCluster(
            n_workers=worker_count,
            threads_per_worker=1,
            host=LOOPBACK_HOST,
            security=is_encrypted or None,
            dashboard_address=f"{LOOPBACK_HOST}:0",
            worker_dashboard_address=f"{LOOPBACK_HOST}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            env={"POLARS_MAX_THREADS": "1"},
        ) as cluster,
    ):
        yield cluster


@contextmanager
def _report_storage_errors() -> Iterator[None]:
    try:
        yield
    except BotoCoreError as error:
        raise InputError(f"S3 cannot be used: {error}. Check AWS_ENDPOINT_URL and the credentials.") from error


@contextmanager
def connect_to_cluster(address: str, work_directory: str, stages: StageTracker) -> Iterator[TaskRunner]:
    """Yield a runner for the scheduler at `address`. Leaving cancels its tasks and deletes their files."""
    logging.getLogger("distributed").setLevel(logging.WARNING)  # Importing it set INFO, with dozens of lines a run.
    with ExitStack() as stack:
        stack.enter_context(_report_storage_errors())
        workspace = stack.enter_context(create_workspace(work_directory))
        target = stack.enter_context(start_local_cluster(CPU_COUNT)) if address == LOCAL_ADDRESS else address
        try:
            client = stack.enter_context(Client(target, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"Cannot connect to a Dask scheduler at {address}: {error}") from error
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} had no worker for {WORKER_TIMEOUT_SECONDS} s.") from error
        if not all(client.run(find_spec, "linkage").values()):
            raise InputError(f"A worker of {address} lacks Tailor. Install the same on every machine.")
        try:
            yield TaskRunner(client.get_executor(pure=False), sum(client.nthreads().values()), workspace, stages)
        except (KilledWorker, NoWorkerError) as error:
            raise InputError(
                "The same task ended several workers, most likely because they ran out of memory. "
                "Give each worker more memory, or fewer threads."
            ) from error
        except CancelledError as error:
            raise InputError(f"The scheduler at {address} stopped, or cancelled the run.") from error
