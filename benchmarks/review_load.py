"""Times "vote and get the next pair" over HTTP, for simulated annotators on a large queue while runs write to it.

It starts its own `tailor serve` on loopback, by default in a temporary data directory. To measure PostgreSQL, set
DATABASE_URL to an empty database. It exits non-zero if the 95th percentile reaches `MAX_P95_MS` or any vote fails,
in any review mode.
"""

import argparse
import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import polars as pl
from django.test import Client

from benchmarks.installation import create_installation, start_server
from linkage.engine import synthetic

MAX_P95_MS = 75
REQUEST_TIMEOUT_SECONDS = 60
# Every other run makes about this many candidates possible matches, and the next withdraws them again.
REQUEUED_PAIR_COUNT = 100_000
CSRF_TOKEN = "c" * 32
# Each mode's review settings, and a text that only its screen has. Picks need a project of their own.
MODES = {
    "pair": ({"combine_pairs": False, "list_pairs": False}, 'class="comparison"'),
    "group": ({"combine_pairs": True, "list_pairs": False}, 'name="entity"'),
    "list": ({"combine_pairs": False, "list_pairs": True}, 'name="ticked"'),
    "pick": ({"combine_pairs": True, "list_pairs": False}, 'value="pick-'),
}
MATCH_ANSWER_RATE = 0.2


def create_size_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--annotators", type=int, default=20)
    parser.add_argument("--data-directory", type=Path, help="build the projects here, or reuse those built here")
    return parser


def create_review_project(arguments: argparse.Namespace, is_linkage: bool = False) -> Any:
    """Return the project, whose admin is the user "admin"."""
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.core.files.base import ContentFile

    from annotations.models import Purpose, RequestedBy
    from annotations.services.review import queue, run_queue
    from linkage.services.datasets import uploads as datasets
    from linkage.services.projects import lifecycle as projects
    from linkage.services.runs import lifecycle as runs

    settings.JOBS_INLINE = True
    admin, _ = User.objects.get_or_create(username="admin")
    project = projects.create_project(admin, "Benchmark", *(["link", "one-to-many"] if is_linkage else ["deduplicate"]))
    people = synthetic.generate_records(synthetic.GeneratorSettings(records=arguments.records)).a
    tables = {"a": people[::2], "b": people[1::2]} if is_linkage else {"a": people}
    for side, table in tables.items():
        datasets.add_dataset(project, side, ContentFile(table.write_csv().encode(), name=f"{side}.csv"), admin)
    runs.start_run(project, admin)
    settings.JOBS_INLINE = False

    right_side = max(tables)
    left_ids, right_ids = (tables[side]["id"].sort()[: len(tables[right_side])] for side in ("a", right_side))
    offsets = range(1, arguments.pairs // len(left_ids) + 2)
    filler_pairs = pl.concat(
        pl.DataFrame({"key_a": left_ids[:-offset], "key_b": right_ids[offset:]}) for offset in offsets
    )
    filler_pairs = (
        filler_pairs.head(arguments.pairs)
        .sort("key_a", "key_b")
        .with_columns(source_a=pl.lit("a"), source_b=pl.lit(right_side), position=run_queue.MAX_CERTAINTY_POSITION)
    )
    queue.insert_pairs(project, filler_pairs, Purpose.REVIEW, RequestedBy.REQUEST)

    for number in range(1, arguments.annotators + 1):
        project.memberships.create(user=User.objects.get_or_create(username=f"annotator{number}")[0], role="annotator")
    return project


def sign_in_annotators(project: Any) -> list[str]:
    """Return a session key for each."""
    sessions = []
    for membership in project.memberships.filter(role="annotator"):
        client = Client()
        client.force_login(membership.user)
        sessions.append(client.session.session_key)
    return sessions


class Annotator:
    def __init__(self, port: int, project_id: int, session: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=REQUEST_TIMEOUT_SECONDS)
        self.base_path = f"/projects/{project_id}/review/"
        self.headers = {
            "Cookie": f"sessionid={session}; csrftoken={CSRF_TOKEN}",
            "X-CSRFToken": CSRF_TOKEN,
            "HX-Request": "true",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        self.latencies_ms: list[float] = []
        self.error_count = 0
        self.answered_pages: list[str] = []
        self.page = self.send_request("GET", "")

    def send_request(self, method: str, path: str, **fields: Any) -> str:
        self.connection.request(method, self.base_path + path, urlencode(fields, doseq=True), self.headers)
        return self.connection.getresponse().read().decode()

    def select_answer(self) -> dict[str, Any]:
        """Return the form fields of a random answer. A match makes the server look for implied labels."""
        if random.random() >= MATCH_ANSWER_RATE:
            return {"answer": "non_match"}
        picks = re.findall(r'value="(pick-\d+)"', self.page)
        return {
            "answer": picks[0] if picks else "match",
            "entity": ["A" if index < 2 else "alone" for index in range(self.page.count('name="entity"'))],
            "ticked": re.findall(r'name="ticked" value="(\d+)"', self.page)[:2],
        }

    def vote_until(self, deadline: float, seconds_per_pair: float) -> None:
        while (pause := random.uniform(0.5, 1.5) * seconds_per_pair) < deadline - time.monotonic():
            time.sleep(pause)
            token = re.search(r'name="token" value="([^"]+)"', self.page)
            path = "answer/" if f"{self.base_path}answer/" in self.page else "vote/"
            self.answered_pages.append(self.page)
            answer, started = self.select_answer(), time.perf_counter()
            self.page = self.send_request("POST", path, token=token[1] if token else "", **answer)
            self.latencies_ms.append(1000 * (time.perf_counter() - started))
            if "Saved: " not in self.page:
                self.error_count += 1
                self.page = self.send_request("GET", "")


def start_runs_until(project: Any, admin: Any, deadline: float) -> int:
    """Start a run whenever none is active, and return the count. Runs alternately fill and empty the queue."""
    from linkage.services.runs import lifecycle as runs
    from linkage.services.runs import outputs

    lower = outputs.scan_pairs(project.current_run).head(REQUEUED_PAIR_COUNT).collect()["probability"].min()
    wide_config, started = {"cut": {"method": "probability", "lower": lower, "upper": 1}}, 0
    while time.monotonic() < deadline:
        if not project.runs.active().filter(purpose="matching").exists():
            runs.start_run(project, admin, {} if started % 2 else wide_config)
            started += 1
        time.sleep(0.5)
    return started


def count_stored_answers(project: Any) -> int:
    task_votes = project.votes.exclude(task_token=None)
    return project.votes.filter(task_token=None).count() + task_votes.values("task_token").distinct().count()


def measure_mode(arguments: argparse.Namespace, mode: str, project: Any) -> bool:
    from django.db import connection

    from annotations.models import Lease
    from annotations.services.review.synchronization import update_review_settings
    from linkage.jobs.queue import cancel_job
    from linkage.models import Job

    review_settings, screen_marker = MODES[mode]
    admin, sessions = project.memberships.get(role="admin").user, sign_in_annotators(project)
    update_review_settings(project, admin, review_settings)
    Lease.objects.all().delete()
    queued_count, previous_answer_count = project.queued_pairs.count(), count_stored_answers(project)
    previous_run_count = project.runs.finished().count()
    print(f"{mode}: {connection.vendor}, {arguments.records:,} records, {queued_count:,} pairs queued", flush=True)
    with start_server() as port, ThreadPoolExecutor(len(sessions)) as pool:
        annotators = [Annotator(port, project.pk, session) for session in sessions]
        deadline = time.monotonic() + arguments.seconds
        futures = [pool.submit(annotator.vote_until, deadline, arguments.seconds_per_pair) for annotator in annotators]
        started = start_runs_until(project, admin, deadline)
        for future in futures:
            future.result()
        # The next mode's server would resume them.
        for job in project.jobs.filter(status__in=Job.ACTIVE):
            cancel_job(job)
        finished_count = project.runs.finished().count() - previous_run_count

    latencies_ms = np.concatenate([annotator.latencies_ms for annotator in annotators])
    error_count = sum(annotator.error_count for annotator in annotators)
    lost_count = len(latencies_ms) - error_count - count_stored_answers(project) + previous_answer_count
    mode_share = np.mean([screen_marker in page for annotator in annotators for page in annotator.answered_pages])
    median, p95, p99 = np.percentile(latencies_ms, [50, 95, 99])
    print(
        f"{len(latencies_ms):,} simulated answers by {len(annotators)} annotators in {arguments.seconds} s: "
        f"{error_count} failed, {lost_count} lost, {mode_share:.0%} on this mode's screen"
    )
    print(f"Meanwhile {started} run(s) started, and {finished_count} finished and updated the queue")
    print(f"Median {median:.0f} ms, p95 {p95:.0f} ms, p99 {p99:.0f} ms, slowest {latencies_ms.max():.0f} ms")
    checks = {
        f"p95 is not under {MAX_P95_MS} ms": p95 >= MAX_P95_MS,
        "most screens were of another mode": mode_share < 0.5,
        "votes failed or were lost": error_count or lost_count,
        f"no run wrote to the queue in {arguments.seconds} s: raise --seconds": not finished_count,
    }
    failures = [reason for reason, failed in checks.items() if failed]
    print(f"MISSED: {'; '.join(failures)}" if failures else "Met")
    return not failures


def main(arguments: argparse.Namespace) -> bool:
    from linkage.models import Project

    results = []
    for mode in arguments.modes:
        project = Project.objects.filter(kind="link" if mode == "pick" else "deduplicate").first()
        results.append(measure_mode(arguments, mode, project or create_review_project(arguments, mode == "pick")))
    return all(results)


if __name__ == "__main__":
    parser = create_size_parser(__doc__)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seconds-per-pair", type=float, default=2, help="an annotator's mean time to decide")
    arguments = parser.parse_args()
    with create_installation(arguments.data_directory):
        sys.exit(0 if main(arguments) else 1)
