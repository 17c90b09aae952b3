import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import reverse

from linkage.services.projects import tokens
from tests.annotations.helpers import lease_pair, make_queue
from tests.faults.conftest import drop_other_connections
from tests.support.factories import PASSWORD, get_admin, make_project
from tests.support.servers import wait_until
from tests.support.web_client import WebClient

ON_VOTE = "BEFORE INSERT ON annotations_vote"


def vote_until_disconnected(url, project, user, acknowledged):
    web_client = WebClient(url)
    with suppress(OSError, HTTPException):
        web_client.sign_in(user.username, PASSWORD)
        review_page = web_client.get(reverse("review", args=[project.pk]))
        while token := re.search(r'name="token" value="([^"]+)"', review_page):
            fields = {"token": token[1], "answer": "match"}
            review_page = web_client.post(reverse("vote", args=[project.pk]), fields, {"HX-Request": "true"})
            assert "Saved: Match" in review_page
            acknowledged.append(token[1])


def test_every_acknowledged_vote_survives_kill_9_of_the_web_server(tailor):
    project, annotators, _ = make_queue(pairs=300, annotators=3)
    server, acknowledged = tailor("serve", "--port", 0, "--no-worker"), []
    url = server.url

    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(vote_until_disconnected, url, project, user, acknowledged) for user in annotators]
        wait_until(lambda: len(acknowledged) >= 30 or any(future.done() for future in futures))
        server.stop(signal.SIGKILL)
    for future in futures:
        future.result()

    # With no connection left open, SQLite has to recover from its log as it would at a restart.
    connection.close()
    assert len(acknowledged) >= 30
    assert set(acknowledged) <= {str(token) for token in project.votes.values_list("token", flat=True)}


def test_a_vote_that_meets_a_full_database_is_not_shown_as_saved(transactional_db, client):
    project, (annotator, _), _ = make_queue()
    client.force_login(annotator)
    vote = {"token": lease_pair(project, annotator).token, "answer": "match", "note": "A note."}

    with simulate_full_database():
        response = client.post(reverse("vote", args=[project.pk]), vote)

    assert response.status_code == 507
    assert "disk is full" in response.text
    assert not project.votes.exists()
    client.post(reverse("vote", args=[project.pk]), vote)
    assert project.votes.count() == 1


@contextmanager
def simulate_full_database():
    """Makes the database reject a new vote with the error that it gives when its disk is full."""
    if connection.vendor == "sqlite":
        setup_statements = [
            "CREATE TABLE filler (x)",
            f"CREATE TRIGGER fill {ON_VOTE} BEGIN INSERT INTO filler VALUES (zeroblob(50000000)); END",
            "PRAGMA max_page_count = 1",
        ]
        teardown_statements = ["PRAGMA max_page_count = 1000000000", "DROP TRIGGER fill", "DROP TABLE filler"]
    else:
        error = "RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'"
        setup_statements = [
            f"CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {error}; END $$",
            f"CREATE TRIGGER fill {ON_VOTE} EXECUTE FUNCTION fill()",
        ]
        teardown_statements = ["DROP FUNCTION fill CASCADE"]
    list(map(connection.cursor().execute, setup_statements))
    try:
        yield
    finally:
        list(map(connection.cursor().execute, teardown_statements))


@pytest.mark.postgresql
def test_pages_carry_on_after_the_database_drops_its_connections(tailor):
    project, (annotator, _), _ = make_queue()
    web_client = WebClient(tailor("serve", "--port", 0, "--no-worker").url)
    web_client.sign_in(annotator.username, PASSWORD)
    pages = [reverse("review", args=[project.pk])] * 10
    previous_pages = list(map(web_client.get, pages))

    drop_other_connections()

    assert all('name="token"' in page for page in [*previous_pages, *map(web_client.get, pages)])


@pytest.mark.sqlite
def test_upload_is_spooled_only_inside_the_data_directory(tailor, tmp_path):
    project = make_project(data=False)
    system_directory = tmp_path / "system"
    system_directory.mkdir()
    server = tailor("serve", "--port", 0, "--no-worker", TMPDIR=str(system_directory))
    url, token = server.url, tokens.issue_token(get_admin(project), "Upload")
    previous_modification_time = system_directory.stat().st_mtime_ns
    body = encode_multipart(BOUNDARY, {"file": ContentFile(b"name\n" + b"Ann Lee\n" * 400_000, "large.csv")})

    def list_open_files():
        # The request's spool has no name, and is visible only among the server's descriptors.
        return [os.path.realpath(path) for path in Path(f"/proc/{server.popen.pid}/fd").iterdir()]

    def send_body():
        yield body[:-100]
        wait_until(lambda: any(path.startswith(f"{tmp_path}/tmp/") for path in list_open_files()), timeout_seconds=20)
        yield body[-100:]

    headers = {"Authorization": f"Bearer {token}", "Content-Type": MULTIPART_CONTENT, "Content-Length": str(len(body))}
    WebClient(url).get(f"/api/projects/{project.pk}/datasets", send_body(), headers)

    assert project.datasets.get().size > 3_000_000
    assert system_directory.stat().st_mtime_ns == previous_modification_time
    assert list((tmp_path / "tmp").iterdir()) == []
