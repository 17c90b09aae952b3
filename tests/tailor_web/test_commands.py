import os
import re
import socket
import sqlite3

import pytest
from django.contrib.auth.models import User

from linkage.engine.errors import InputError
from tailor_web import demo
from tests.support.factories import make_user
from tests.support.web_client import WebClient


@pytest.mark.sqlite
def test_demo_serves_projects_from_a_private_directory(tailor, tmp_path):
    data_directory = tmp_path / "a folder"
    umask = os.umask(0)
    process = tailor("demo", "--port", 0, TAILOR_DATA_DIR=str(data_directory), DATABASE_URL="")
    os.umask(umask)

    web = WebClient(process.url)
    web.sign_in("annotator1", re.search(r"annotator1 +(\w+)", process.output)[1])

    assert "Patient register" in web.get("/")
    assert "--accent" in web.get("/static/css/tokens.css")
    assert web.get("/health/") == '{"database": true, "worker": true, "disk": true}'
    assert [path for path in (data_directory, *data_directory.rglob("*")) if path.stat().st_mode & 0o077] == []
    database = sqlite3.connect(data_directory / "tailor.sqlite3")
    assert database.execute("SELECT count(DISTINCT project_id) FROM annotations_queuedpair").fetchone() == (2,)
    votes = database.execute("SELECT DISTINCT note, seconds FROM annotations_vote").fetchall()
    assert votes == [("Simulated vote", None)]


def test_demo_rejects_a_real_installation(db):
    password = make_user("admin").password
    with pytest.raises(InputError, match="real installation"):
        demo.prepare_demo()
    assert User.objects.get().password == password


def test_a_port_in_use_is_reported_in_one_line(tailor):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = tailor("serve", "--port", listener.getsockname()[1])
        assert process.popen.wait(60) == 1
    assert re.fullmatch(r"tailor: Cannot listen on 127.0.0.1.*--port.*\n", process.output)


@pytest.mark.sqlite
def test_a_mistyped_database_url_is_reported_in_one_line_without_its_password(tailor):
    process = tailor("worker", DATABASE_URL="postgress://tailor:hunter2@127.0.0.1/tailor")
    assert process.popen.wait(60) == 1
    assert re.fullmatch(r"tailor: Check DATABASE_URL.*\n", process.output)
    assert "hunter2" not in process.output
