"""Fixtures that start real `tailor` processes on the test's own database, files and secret key."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import pytest
from django.db import connection

ROOT = Path(__file__).parents[2]


def wait_until(condition, timeout_seconds=90):
    """Return the first truthy `condition()`. The timeout only prevents a failing test from hanging."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} was still false after {timeout_seconds} s"
        time.sleep(0.05)
    return value


class Process:
    def __init__(self, command, log_path, **options):
        self.log = log_path
        with log_path.open("w") as output:
            self.popen = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for_output(self, pattern):
        wait_until(lambda: re.search(pattern, self.output) or self.popen.poll() is not None)
        match = re.search(pattern, self.output)
        assert match, self.output
        return match

    @property
    def url(self):
        return self.wait_for_output(r"is ready at (\S+)")[1]

    def stop(self, signal_number=signal.SIGTERM):
        self.popen.send_signal(signal_number)
        return self.popen.wait(60)


def get_database_url():
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"sqlite:///{quote(database['NAME'])}"
    return "postgres://{USER}:{PASSWORD}@{HOST}:{PORT}/{NAME}".format(**database)


@pytest.fixture
def tailor(transactional_db, tmp_path, settings):
    """Start `tailor ARGUMENTS`, with keywords as extra environment variables."""
    (tmp_path / "secret_key").write_text(settings.SECRET_KEY)
    default_variables = {
        "DJANGO_SETTINGS_MODULE": "tailor_web.settings",
        "TAILOR_DATA_DIR": str(tmp_path),
        "DATABASE_URL": get_database_url(),
        "PYTHONPATH": str(ROOT),
    }
    processes = []

    def start(*arguments, **variables):
        environment = os.environ | default_variables | variables
        command = [sys.executable, "-m", "tailor_web", *map(str, arguments)]
        processes.append(Process(command, tmp_path / f"tailor-{len(processes)}.log", env=environment, cwd=tmp_path))
        return processes[-1]

    yield start
    for process in processes:
        process.stop()
        print(process.output)


@pytest.fixture
def server(tailor):
    """`tailor serve` with its worker. Jobs that the test itself starts still execute inline."""
    process = tailor("serve", "--port", 0)
    process.wait_for_output("is ready")
    return process
