import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from linkage.storage import zip_files
from tailor_web.cli import main
from tests.annotations.helpers import add_to_queue, vote_on_next_pair
from tests.annotations.results.helpers import make_planted_project
from tests.support.factories import PASSWORD, get_admin
from tests.support.web_client import WebClient
from tests.tailor_web.archives.helpers import export_archive

SETUP_SCRIPT = """
from django.contrib.auth.models import User
from django.core.management import call_command
call_command("migrate", verbosity=0)
User.objects.create_user("admin", password={password!r})
call_command("import_project", {archive!r}, admin="admin")
"""


@pytest.fixture
def run_tailor(monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)

    def run_in_directory(directory, *arguments):
        monkeypatch.setenv("TAILOR_DATA_DIR", str(directory))
        main(list(map(str, arguments)))

    return run_in_directory


@pytest.fixture
def directory(tmp_path):
    """A minimal data directory."""
    directory = tmp_path / "data"
    (directory / "files").mkdir(parents=True)
    (directory / "files" / "one").write_text("first")
    (directory / "secret_key").write_text("key")
    with closing(sqlite3.connect(directory / "tailor.sqlite3")) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE votes (id)")
    return directory


def test_restored_backup_of_a_running_server_serves_the_same_results(tailor, run_tailor, tmp_path):
    """Its project comes from the test's own database, so on PostgreSQL this also carries an archive across."""
    project = make_planted_project()
    add_to_queue(project, ("p30", "p31"))
    vote_on_next_pair(project, get_admin(project), "match")
    first, second, backup = tmp_path / "first", tmp_path / "second", tmp_path / "backup.zip"
    script = SETUP_SCRIPT.format(password=PASSWORD, archive=str(export_archive(project, tmp_path)))
    set_up = tailor("manage", "shell", "-c", script, TAILOR_DATA_DIR=str(first), DATABASE_URL="")
    assert set_up.popen.wait() == 0, set_up.output

    server = tailor("serve", "--port", 0, "--no-worker", TAILOR_DATA_DIR=str(first), DATABASE_URL="")
    web_client = WebClient(server.url)
    web_client.sign_in("admin", PASSWORD)

    def download_matches():
        return web_client.post("/projects/1/downloads/", {"kind": "matches", "format": "csv"})

    matches = download_matches()
    assert ",matched,votes," in matches
    run_tailor(first, "backup", backup)
    with pytest.raises(SystemExit, match="Stop it first"):
        run_tailor(first, "restore", backup, "--replace")
    server.stop()

    run_tailor(second, "restore", backup)
    assert not any(path.stat().st_mode & 0o077 for path in [backup, second, *second.rglob("*")])
    # Still signed in, so the sessions and the secret key came too.
    web_client.url = tailor("serve", "--port", 0, "--no-worker", TAILOR_DATA_DIR=str(second), DATABASE_URL="").url
    assert download_matches() == matches


def test_backup_reads_a_snapshot_without_blocking_writers(run_tailor, directory, tmp_path, monkeypatch):
    hard_link_tree, database = (
        zip_files.hard_link_tree,
        sqlite3.connect(directory / "tailor.sqlite3", isolation_level=None, timeout=0),
    )

    def link_then_write(*directories):
        hard_link_tree(*directories)
        database.execute("INSERT INTO votes VALUES (1)")
        (directory / "files" / "one").unlink(missing_ok=True)
        (directory / "files" / "two").write_text("second")

    monkeypatch.setattr(zip_files, "hard_link_tree", link_then_write)
    with closing(database):
        run_tailor(directory, "backup", tmp_path / "backup.zip")
    run_tailor(restored := tmp_path / "restored", "restore", tmp_path / "backup.zip")
    assert {path.name: path.read_text() for path in (restored / "files").iterdir()} == {"one": "first", "two": "second"}
    with closing(sqlite3.connect(restored / "tailor.sqlite3")) as copy:
        assert copy.execute("SELECT * FROM votes").fetchall() == [(1,)]


def test_backup_does_not_overwrite_a_file(run_tailor, directory, tmp_path):
    run_tailor(directory, "backup", backup := tmp_path / "backup.zip")
    with pytest.raises(SystemExit, match="exists already"):
        run_tailor(directory, "backup", backup)


def test_restore_does_not_overwrite_an_installation(run_tailor, directory, tmp_path):
    run_tailor(directory, "backup", backup := tmp_path / "backup.zip")
    with pytest.raises(SystemExit, match="already holds an installation"):
        run_tailor(directory, "restore", backup)


def test_restore_with_replace_retains_the_replaced_installation(run_tailor, directory, tmp_path):
    run_tailor(directory, "backup", backup := tmp_path / "backup.zip")
    (directory / "files" / "one").write_text("newer")
    (directory / "tailor.sqlite3").write_text("a damaged database")
    run_tailor(directory, "restore", backup, "--replace")
    assert (directory / "files" / "one").read_text() == "first"
    assert [path.read_text() for path in directory.glob("replaced-*/files/one")] == ["newer"]


def test_a_damaged_backup_changes_nothing(run_tailor, directory, tmp_path):
    run_tailor(directory, "backup", backup := tmp_path / "backup.zip")
    content, previous_state = backup.read_bytes(), zip_files.list_files(directory)
    with ZipFile(backup) as zip_file:
        offset = zip_file.getinfo("tailor.sqlite3").header_offset + 60
    for damaged in (
        content[:-30],
        content[:offset] + bytes(8) + content[offset + 8 :],
        content.replace(b"files/one", b"../../one"),
    ):
        backup.write_bytes(damaged)
        with pytest.raises(SystemExit, match="or it is damaged"):
            run_tailor(directory, "restore", backup, "--replace")
        assert zip_files.list_files(directory) == previous_state


def test_only_an_embedded_installation_is_backed_up(run_tailor, directory, tmp_path, monkeypatch):
    with pytest.raises(SystemExit, match="holds no installation"):
        run_tailor(tmp_path / "nowhere", "backup", tmp_path / "backup.zip")
    monkeypatch.setenv("DATABASE_URL", "postgres:///tailor")
    with pytest.raises(SystemExit, match="embedded database only"):
        run_tailor(directory, "backup", tmp_path / "backup.zip")
