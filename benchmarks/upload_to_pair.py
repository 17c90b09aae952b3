"""Times the web app beside `tailor link` on the same generated file: upload_to_pair.py RECORDS

It starts its own `tailor serve` on loopback, with a data directory that it removes afterwards, and sends the requests
that a browser would. It then times each project page and a retraining, and exits non-zero if a target is missed.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median, quantiles
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from benchmarks.installation import TAILOR_COMMAND, create_installation, start_server

MAX_WEB_TO_COMMAND_RATIO, MAX_PAGE_SECONDS = 1.5, 0.3
MAX_RETRAINING_SECONDS, MAX_RETRAINING_RECORD_COUNT = 2, 100_000
REPEAT_COUNT, NEW_LABEL_COUNT = 20, 10


class HttpClient:
    def __init__(self, base_url: str, session: str) -> None:
        self.base_url, token = base_url, "t" * 32
        self.headers = {"Cookie": f"sessionid={session}; csrftoken={token}", "X-CSRFToken": token}

    def send_request(self, path: str, body: bytes | None = None, **headers: str) -> tuple[str, str]:
        """Return the path after redirects, and the response body."""
        with urlopen(Request(self.base_url + path, body, self.headers | headers)) as response:
            return response.url.removeprefix(self.base_url), response.read().decode()

    def upload_file(self, path: str, file: Path) -> str:
        head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{file.name}"\r\n\r\n'.encode()
        body = head + file.read_bytes() + b"\r\n--cut--\r\n"
        return self.send_request(path, body, **{"Content-Type": "multipart/form-data; boundary=cut"})[0]


def wait_for_jobs(project: Any, **filters: str) -> None:
    while project.jobs.filter(status__in=["queued", "running"], **filters).exists():
        time.sleep(0.05)
    project.refresh_from_db()


def time_upload_to_pair(http_client: HttpClient, project: Any, file: Path) -> float:
    start = time.perf_counter()

    def finish_step(step: str, job_name: str) -> None:
        wait_for_jobs(project, function=job_name)
        print(f"  {step:<24} after {time.perf_counter() - start:6.1f} s", flush=True)

    preview = http_client.upload_file(f"/projects/{project.pk}/data/upload/a/", file)
    finish_step("uploaded and read", "dataset.read")
    http_client.send_request(f"{preview}accept/", b"")
    finish_step("fields proposed", "run.preview")
    run, _ = http_client.send_request(f"/projects/{project.pk}/runs/", b"")
    finish_step("run finished", "run.execute")
    assert "see why" in http_client.send_request(f"{run}pairs/")[1]
    seconds = time.perf_counter() - start
    # The front of the review queue is ready with the run. A job adds the rest.
    finish_step("review queue complete", "review.finish_queue_update")
    return seconds


def time_slowest_page(http_client: HttpClient, project: Any) -> float:
    from linkage.services.runs import outputs

    id_a, id_b = outputs.scan_query_pairs(project.current_run).select("key_a", "key_b").head(1).collect().row(0)
    run_paths = ["", "model/", "thresholds/", "pairs/", "pairs/?decision=1", "pairs/?decision=0&order=rising&page=50"]
    run_paths += ["pairs/?q=smith", f"pairs/pair/?{urlencode({'a': id_a, 'b': id_b})}"]
    max_p95_seconds = 0.0
    for page in ["", "data/", "configure/", "configure/searching/", "runs/", *(f"runs/current/{p}" for p in run_paths)]:
        seconds = []
        for _ in range(REPEAT_COUNT):
            start = time.perf_counter()
            http_client.send_request(f"/projects/{project.pk}/{page}")
            seconds.append(time.perf_counter() - start)
        p95 = quantiles(seconds, n=20, method="inclusive")[-1]
        print(f"  /{page[:56]:<56} median {median(seconds) * 1000:4.0f} ms, p95 {p95 * 1000:4.0f} ms", flush=True)
        max_p95_seconds = max(max_p95_seconds, p95)
    return max_p95_seconds


def time_retraining(project: Any, admin: Any) -> float:
    """Return the seconds from the request to the new result. Labels are simulated from the model's predictions."""
    from annotations.models import RulingOrigin
    from annotations.services.review.rulings import record_rulings
    from linkage.services.runs import lifecycle as runs
    from linkage.services.runs import outputs

    query_pairs = outputs.scan_query_pairs(project.current_run).head(NEW_LABEL_COUNT)
    labels = query_pairs.join(outputs.scan_pairs(project.current_run), on=outputs.RECORD_INDEX_COLUMNS).select(
        *outputs.RECORD_ID_COLUMNS, match="guess"
    )
    record_rulings(project, admin, labels.collect(), RulingOrigin.IMPORT, "")
    wait_for_jobs(project)
    start, run = time.perf_counter(), runs.start_retraining(project)
    wait_for_jobs(project)
    assert project.current_run == run and project.current_run.summary["reused_vectors"]
    return time.perf_counter() - start


def measure_web_app(record_count: int, directory: Path, base_url: str) -> bool:
    from django.contrib.auth.models import User
    from django.test import Client

    from linkage.services.projects import lifecycle as projects

    subprocess.run(
        [*TAILOR_COMMAND, "generate", "--records", str(record_count), "--seed", "1", "--out", directory / "in"],
        check=True,
    )
    file, start = directory / "in" / "a.csv", time.perf_counter()
    subprocess.run([*TAILOR_COMMAND, "link", file, "--id-column", "id", "--out", directory / "out"], check=True)
    command_seconds = time.perf_counter() - start

    admin, client = User.objects.create_user("admin"), Client()
    client.force_login(admin)
    http_client = HttpClient(base_url, client.cookies["sessionid"].value)
    project = projects.create_project(admin, "Timing", "deduplicate")
    web_seconds = time_upload_to_pair(http_client, project, file)
    print(
        f"Upload to first pair: {web_seconds:.1f} s, "
        f"which is {web_seconds / command_seconds:.2f} times the command's {command_seconds:.1f} s."
    )
    page = time_slowest_page(http_client, project)
    retraining_seconds = median(time_retraining(project, admin) for _ in range(3))
    print(f"Retraining: median {retraining_seconds:.2f} s of three.")
    is_retraining_within_limit = (
        record_count > MAX_RETRAINING_RECORD_COUNT or retraining_seconds < MAX_RETRAINING_SECONDS
    )
    return (
        web_seconds <= MAX_WEB_TO_COMMAND_RATIO * command_seconds
        and page < MAX_PAGE_SECONDS
        and is_retraining_within_limit
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int)
    records = parser.parse_args().records
    with create_installation() as directory, start_server() as port:
        is_within_limits = measure_web_app(records, directory, f"http://127.0.0.1:{port}")
    sys.exit(
        0
        if is_within_limits
        else f"A limit was exceeded: {MAX_WEB_TO_COMMAND_RATIO} times the command, {MAX_PAGE_SECONDS} s per page, "
        f"or {MAX_RETRAINING_SECONDS} s for retraining."
    )
