"""Compares erasing one record with a full run, on generated people: python -m benchmarks.erasure [--records N]"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

from benchmarks.installation import create_installation


def measure_call[Result](title: str, function: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result and the CPU seconds, which other work on the machine distorts less than the wall time."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    result = function()
    cpu_seconds = time.process_time() - cpu_start
    print(f"{title:10} {cpu_seconds:8.1f} CPU s {time.perf_counter() - wall_start:8.1f} s", flush=True)
    return result, cpu_seconds


def create_project(record_count: int) -> tuple[Any, Any]:
    from django.contrib.auth.models import User
    from django.core.files.base import ContentFile

    from linkage.engine import synthetic
    from linkage.services.datasets import uploads
    from linkage.services.projects import lifecycle

    user = User.objects.create_user("admin")
    project = lifecycle.create_project(user, "Benchmark", "deduplicate")
    table = synthetic.generate_records(synthetic.GeneratorSettings(records=record_count, seed=0)).a
    uploads.add_dataset(project, "a", ContentFile(table.write_csv().encode(), "people.csv"), user)
    return project, user


def compare_erasure_with_run(record_count: int) -> bool:
    """Return whether the erasure took less CPU time."""
    from django.conf import settings

    from annotations.services.erasure.lifecycle import request_erasure
    from linkage.services.datasets.records import load_record_ids
    from linkage.services.runs.lifecycle import start_run

    settings.JOBS_INLINE = True
    project, user = create_project(record_count)
    run, run_seconds = measure_call("Full run", lambda: start_run(project, user))
    keys = [("a", load_record_ids(run.datasets[0])[record_count // 2])]
    erasure, erasure_seconds = measure_call("Erasure", lambda: request_erasure(project, user, keys))
    if not run.finished_at or project.datasets.get().record_count != record_count - 1:
        sys.exit(f"A job failed: {run.job.error or erasure.job.error}")
    print(
        f"{record_count:,} records, {run.summary['candidates']:,} candidates: ratio {erasure_seconds / run_seconds:.2f}"
    )
    return erasure_seconds < run_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    record_count = parser.parse_args().records
    with create_installation():
        if not compare_erasure_with_run(record_count):
            sys.exit("The erasure took longer than the run.")


if __name__ == "__main__":
    main()
