"""Jobs for real workers. They communicate with their test through files in the data directory."""

import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import polars as pl
from django.conf import settings

from linkage.engine.progress import ignore_progress
from linkage.jobs.queue import complete_job
from linkage.jobs.registry import register_job
from linkage.jobs.worker.supervisor import HEARTBEAT_INTERVAL_SECONDS
from linkage.models import Job


@register_job("test.add")
def add(progress, a, b):
    return a + b


@register_job("test.block_until_released")
def block_until_released(progress):
    """Record this process's id, then block until the test creates the file `release`."""
    Job.objects.exists()
    with (settings.DATA_DIR / "pids").open("a") as pids:
        print(os.getpid(), file=pids)
    progress("blocked", 0.5)
    while not (settings.DATA_DIR / "release").exists():
        time.sleep(0.02)
    return Job.objects.count()


@register_job("test.complete_before_returning")
def complete_before_returning(progress):
    complete_job(Job.objects.get(function="test.complete_before_returning"))
    time.sleep(2 * HEARTBEAT_INTERVAL_SECONDS)


def block_run(run):
    block_until_released(ignore_progress)


def block_first_call(function):
    """The first call in the installation creates the file `blocked`, and sleeps until its process is killed."""

    def call_unless_first(*arguments):
        if not (marker := settings.DATA_DIR / "blocked").exists():
            marker.touch()
            signal.pause()
        return function(*arguments)

    return call_unless_first


@register_job("test.write_to_full_disk")
def write_to_full_disk(progress):
    pl.DataFrame({"x": range(100_000)}).write_parquet(Path("/dev/full"))


@register_job("test.exceed_memory_limit")
def exceed_memory_limit(progress):
    resource.setrlimit(resource.RLIMIT_AS, (2**36, 2**36))
    np.ones(2**37, np.uint8)


@register_job("test.kill_own_process")
def kill_own_process(progress):
    """What the kernel does to a process when memory runs out."""
    os.kill(os.getpid(), signal.SIGKILL)


@register_job("test.parse_integer")
def parse_integer(progress, value):
    return int(value)
