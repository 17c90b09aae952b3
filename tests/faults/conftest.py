"""These tests use the embedded worker on SQLite, and `tailor worker` with Redis on PostgreSQL."""

import shutil
import socket
import subprocess

import pytest
from django.db import connection

from linkage.models import Job
from tests.support.servers import Process, wait_until


class Redis:
    def __init__(self, directory, certificate=None, key=None):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not on PATH")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.directory, self.url = directory, f"redis://127.0.0.1:{self.port}/0"
        self.options = ["--port", str(self.port)]
        if certificate:
            self.options = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self.options += ["--tls-cert-file", certificate, "--tls-key-file", key]
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--save", "", *self.options]
        self.process = Process(command, self.directory / "redis.log", cwd=self.directory)
        self.process.wait_for_output("Ready to accept connections")


@pytest.fixture
def redis(tmp_path):
    redis = Redis(tmp_path)
    yield redis
    redis.process.stop()


@pytest.fixture
def start_worker(request, tailor, settings):
    is_postgresql = connection.vendor == "postgresql"
    broker = request.getfixturevalue("redis").url if is_postgresql else ""

    def start(**variables):
        settings.JOBS_INLINE = False
        command = ["worker"] if is_postgresql else ["serve", "--port", 0]
        defaults = {"DJANGO_SETTINGS_MODULE": "tests.faults.settings", "TAILOR_HEARTBEAT_TIMEOUT": "4"}
        process = tailor(*command, CELERY_BROKER_URL=broker, **defaults | variables)
        process.wait_for_output("is ready")
        return process

    return start


class BlockedJobs:
    """The test's side of `sample_jobs.block_until_released`."""

    def __init__(self, directory):
        self.file, self.release = directory / "pids", (directory / "release").touch
        self.file.touch()

    def read_pids(self):
        return [int(pid) for pid in self.file.read_text().split()]

    def wait_for_start(self, count=1):
        wait_until(lambda: len(self.read_pids()) >= count)
        return self.read_pids()[count - 1]


@pytest.fixture
def blocked_jobs(tmp_path):
    return BlockedJobs(tmp_path)


def wait_for_job(job):
    return wait_until(lambda: Job.objects.exclude(status__in=Job.ACTIVE).filter(pk=job.pk).first())


def drop_other_connections():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )


def is_running(pid):
    """A process that has ended but was not yet reaped is not running."""
    return subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()[:1] not in b"Z"
