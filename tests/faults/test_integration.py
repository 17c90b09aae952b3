"""Work that crosses processes, with real workers. Every vote is simulated."""

import html
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import polars as pl
import pytest
from django.core.files.base import ContentFile
from django.urls import reverse

from annotations.models import Ruling, Status
from annotations.services.results import downloads
from linkage.models import Job, Project, Role, Truth
from linkage.services.datasets.uploads import MAX_INLINE_BYTES
from linkage.services.projects import tokens
from tests.annotations.helpers import configure_review
from tests.faults.conftest import wait_for_job
from tests.stored_formats import observations
from tests.stored_formats.fixtures import EXPECTED, FIXTURE_DIRECTORY
from tests.support.factories import PASSWORD, add_member, make_csv_file, make_project, make_user, run_project
from tests.support.servers import wait_until
from tests.support.web_client import WebClient
from tests.tailor_web.api.conftest import make_admin_client

MAX_REQUESTS = 1000


def wait_for_only_job(function_name):
    job = wait_for_job(Job.objects.get(function=function_name))
    assert (job.status, job.error) == ("done", "")
    return job


def test_large_upload_is_read_by_a_worker(start_worker):
    project, row_count = make_project(data=False), 3000
    file = make_csv_file({"id": range(row_count), "note": [f"{index} {'word ' * 100}" for index in range(row_count)]})
    assert file.size > MAX_INLINE_BYTES
    api = make_admin_client(project)
    start_worker()

    dataset_id = api.upload(file).json()["id"]

    wait_for_only_job("dataset.read")
    dataset = api.post(f"/datasets/{dataset_id}/accept").json()
    assert (dataset["status"], dataset["record_count"], dataset["id_column"]) == ("accepted", row_count, "id")


def test_download_built_by_a_worker_equals_the_inline_download(start_worker, monkeypatch):
    api = make_admin_client(make_project(records=60))
    inline_id = api.post("/downloads", kind="deduplicated").json()["id"]
    monkeypatch.setattr(downloads, "MAX_INLINE_ROWS", 10)
    start_worker()

    background_id = api.post("/downloads", kind="deduplicated").json()["id"]

    wait_for_only_job("download.build")
    inline_file, background_file = (api.get(f"/downloads/{pk}/file").getvalue() for pk in (inline_id, background_id))
    assert background_file == inline_file
    assert len(pl.read_csv(background_file)) > 10


@pytest.mark.postgresql
def test_worker_imports_an_archive_with_ground_truth_and_experiments(start_worker, client):
    user = make_user(creates_projects=True)
    client.force_login(user)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {tokens.issue_token(user, 'Tests')}"
    start_worker()
    archive = ContentFile((FIXTURE_DIRECTORY / "linkage.tailor.zip").read_bytes(), "project.zip")

    client.post(reverse("project_import_upload"), {"file": archive})
    client.post(reverse("project_import"), {"person_0": user.pk})

    project = Project.objects.get(pk=wait_for_only_job("archive.import").result)
    assert observations.read_runs(client, project.pk) == EXPECTED["projects"]["linkage"]["runs"]
    assert client.get(project.experiments.get().get_absolute_url()).status_code == 200
    true_pairs = observations.read_csv_columns(client, reverse("truth_download", args=[project.pk]))
    assert len(true_pairs["id_a"]) == Truth.objects.get(project=project).pair_count > 0


def read_hidden_fields(page):
    fields = re.findall(r'name="(token|state)" value="([^"]+)"', page)
    return {name: html.unescape(value) for name, value in fields}


def vote_on_every_pair(url, project, user, answer):
    """Returns the tokens of the votes that were shown as saved."""
    web_client, saved_tokens = WebClient(url), []
    web_client.sign_in(user.username, PASSWORD)
    page = web_client.get(reverse("review", args=[project.pk]))
    for _ in range(MAX_REQUESTS):
        if not (fields := read_hidden_fields(page)):
            return saved_tokens
        page = web_client.post(reverse("vote", args=[project.pk]), fields | {"answer": answer}, {"HX-Request": "true"})
        if "Saved:" in page:
            saved_tokens.append(fields["token"])
    raise AssertionError(f"{user} still has pairs after {MAX_REQUESTS} votes")


def rule_on_every_dispute(url, project, user, voting_finished):
    """Returns the paths of the pairs whose ruling was accepted."""
    web_client, ruled_paths = WebClient(url), []
    web_client.sign_in(user.username, PASSWORD)
    for _ in range(MAX_REQUESTS):
        is_last_pass = voting_finished.is_set()
        link = re.search(r'href="(\S+/adjudicate/\d+/)"', web_client.get(reverse("adjudicate", args=[project.pk])))
        if link:
            web_client.post(link[1], read_hidden_fields(web_client.get(link[1])) | {"answer": "non_match"})
            if web_client.path != link[1]:
                ruled_paths.append(link[1])
        elif is_last_pass:
            return ruled_paths
        else:
            voting_finished.wait(0.1)
    raise AssertionError(f"{user} still has disputes after {MAX_REQUESTS} requests")


@pytest.mark.postgresql
def test_simultaneous_votes_and_rulings_are_stored_while_the_model_retrains(tailor, start_worker, blocked_jobs):
    project = make_project(run=False)
    configure_review(project, teaching_pairs=30)
    run_project(project)
    answers = {add_member(project): answer for answer in ("match", "non_match")}
    adjudicators = [add_member(project, Role.ADJUDICATOR) for _ in range(2)]
    blocked_jobs.release()
    servers = [tailor("serve", "--port", 0, "--no-worker") for _ in range(2)]
    start_worker()
    urls, voting_finished = [server.url for server in servers], Event()

    with ThreadPoolExecutor() as pool:
        ruling = [
            pool.submit(rule_on_every_dispute, url, project, user, voting_finished)
            for url, user in zip(urls, adjudicators, strict=True)
        ]
        voting = [
            pool.submit(vote_on_every_pair, url, project, user, answer)
            for url, (user, answer) in zip(urls, answers.items(), strict=True)
        ]
        try:
            saved_tokens = [token for future in voting for token in future.result()]
        finally:
            voting_finished.set()
        ruled_paths = [path for future in ruling for path in future.result()]
    wait_until(lambda: not Job.objects.filter(status__in=Job.ACTIVE).exists())

    assert sorted(saved_tokens) == sorted(map(str, project.votes.values_list("token", flat=True)))
    ruled_pair_ids = Ruling.objects.values_list("pair", flat=True)
    assert Counter(ruled_paths) == Counter(reverse("rule", args=[project.pk, pk]) for pk in ruled_pair_ids)
    fully_voted_pairs = project.queued_pairs.filter(votes_counted=2)
    assert len(fully_voted_pairs) >= 10
    assert {(pair.status, pair.match) for pair in fully_voted_pairs} == {(Status.SETTLED, False)}
    assert set(Job.objects.values_list("status", flat=True)) == {"done"}
    assert project.runs.filter(purpose="retraining").exists()
