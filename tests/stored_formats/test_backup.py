import sqlite3
from contextlib import closing

import pytest

from tailor_web.backups import restore_backup
from tests.stored_formats.fixtures import FIXTURE_DIRECTORY


@pytest.mark.sqlite
def test_restored_backup_is_migrated_and_its_queued_run_finishes(tailor, tmp_path):
    directory = tmp_path / "restored"
    restore_backup(FIXTURE_DIRECTORY / "backup.zip", directory)

    server = tailor("serve", "--port", 0, TAILOR_DATA_DIR=str(directory), DATABASE_URL="")

    assert server.wait_for_output(r"\(run\.execute\) (finished|failed)")[1] == "finished", server.output
    with closing(sqlite3.connect(directory / "tailor.sqlite3")) as database:
        assert database.execute("SELECT id FROM linkage_run WHERE finished_at IS NULL").fetchall() == []
