"""Times every page and every GET of the API, and some POSTs, on the projects of labelled.py and screened.py.

Labels are added before each request, as during an active review. The requests go through Django's test client, in a
temporary data directory. To measure PostgreSQL, set DATABASE_URL to an empty database. It exits non-zero if a 95th
percentile reaches `MAX_P95_MS` or a request fails.
"""

import argparse
import gc
import logging
import re
import sys
import time

import numpy as np
from django.conf import settings
from django.db import connection, reset_queries
from django.test import Client
from django.test.utils import CaptureQueriesContext

# These import models, which is possible only inside `create_installation`.
lazy from django.contrib.auth.models import User

from benchmarks.installation import create_installation
from benchmarks.review_load import create_size_parser
lazy from benchmarks.labelled import create_labelled_project
lazy from benchmarks.page_requests import TimedRequest, list_requests
lazy from benchmarks.screened import create_screened_project
lazy from linkage.jobs.queue import execute_job_inline
lazy from linkage.models import Job, Project
lazy from linkage.services.projects.tokens import issue_token

MAX_P95_MS = 150
# The jobs that apply new labels run before one request in this many, so that the 95th percentile has a cold snapshot.
SNAPSHOT_INTERVAL = 8


def time_request(request: TimedRequest) -> tuple[int, float, float, int]:
    """Return the status, the wall and CPU milliseconds until the response starts, and the query count."""
    reset_queries()
    with CaptureQueriesContext(connection) as queries:
        wall_time, cpu_time = time.perf_counter(), time.process_time()
        response = request.send(request.url)
        wall_time, cpu_time = time.perf_counter() - wall_time, time.process_time() - cpu_time
    request.clean_up()
    return response.status_code, 1000 * wall_time, 1000 * cpu_time, len(queries)


def execute_queued_jobs(project: Project) -> None:
    for job in project.jobs.filter(status=Job.Status.QUEUED):
        execute_job_inline(job.pk)


def measure_requests(requests: list[TimedRequest], repeats: int) -> bool:
    logging.getLogger("django.request").setLevel("ERROR")
    # As the server does.
    gc.freeze()
    failed_titles = []
    print(f"{'':<72}{'first':>7}{'median':>7}{'p95':>7}{'CPU':>7} queries")
    for request in requests:
        status, first_ms, *_ = time_request(request)
        if status == 405:
            continue
        # Jobs that a page enqueues, such as building the look-up index, are timed by results.py.
        execute_queued_jobs(request.project)
        if status == 503:
            _, first_ms, *_ = time_request(request)
        measurements = []
        for index in range(repeats):
            request.prepare()
            if index % SNAPSHOT_INTERVAL == 0:
                execute_queued_jobs(request.project)
            measurements.append(time_request(request))
        statuses, wall_time, cpu_time, queries = np.array(measurements).T
        p95, title = np.percentile(wall_time, 95), f"{request.url} {request.note}"[:71].strip()
        failure = f"status {statuses.max():.0f}" if statuses.max() >= 400 else "slow" if p95 >= MAX_P95_MS else ""
        formatted_times = "".join(f"{ms:7.0f}" for ms in (first_ms, np.median(wall_time), p95, np.median(cpu_time)))
        print(f"{title:<72}{formatted_times}{queries.max():8.0f} {failure}", flush=True)
        failed_titles += [title] * bool(failure)
    print(f"MISSED: {', '.join(failed_titles)}" if failed_titles else "Met")
    return not failed_titles


def prepare_requests(arguments: argparse.Namespace) -> list[TimedRequest]:
    project = Project.objects.filter(name="Benchmark").first() or create_labelled_project(arguments)
    screened = Project.objects.filter(name="Screening").first() or create_screened_project(arguments.records)
    print(f"{connection.vendor}, {project.queued_pairs.count():,} pairs queued, {project.votes.count():,} votes")
    settings.JOBS_INLINE = False
    admin = User.objects.get(username="admin")
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {issue_token(admin, 'Benchmark')}"})
    client.force_login(admin)
    requests = list_requests(client, project, screened)
    return [request for request in requests if re.search(arguments.only, f"{request.url} {request.note}")]


if __name__ == "__main__":
    parser = create_size_parser(__doc__)
    parser.add_argument("--labels", type=int, default=20_000, help="pairs that have had two simulated votes")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--only", default="", help="a regular expression that selects the addresses to time")
    parser.set_defaults(records=1_000_000)
    arguments = parser.parse_args()
    with create_installation(arguments.data_directory):
        sys.exit(0 if measure_requests(prepare_requests(arguments), arguments.repeats) else 1)
