import subprocess
from datetime import timedelta

import pytest
import redis as redis_client
from kombu.exceptions import OperationalError

from linkage.jobs import queue as jobs
from tailor_web.celery import create_celery_app
from tests.faults import sample_jobs
from tests.faults.conftest import Redis, wait_for_job
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its self-signed certificate names localhost, and not 127.0.0.1."""
    directory = tmp_path_factory.mktemp("tls")
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    options += " -addext subjectAltName=DNS:localhost -out certificate.pem -keyout key.pem"
    subprocess.run(["openssl", "req", *options.split()], cwd=directory, check=True, capture_output=True)
    server = Redis(directory, "certificate.pem", "key.pem")
    yield server
    server.process.stop()


def connect_to_broker(server, host, is_trusted):
    query = f"?ssl_ca_certs={server.directory / 'certificate.pem'}" if is_trusted else ""
    with create_celery_app(f"rediss://{host}:{server.port}/0{query}").connection_for_write() as connection:
        return connection.ensure_connection(max_retries=0).connected


@pytest.mark.sqlite
def test_untrusted_certificate_is_rejected(tls_redis):
    with pytest.raises(OperationalError, match="self-signed certificate"):
        connect_to_broker(tls_redis, "localhost", is_trusted=False)


@pytest.mark.sqlite
def test_certificate_of_another_host_is_rejected(tls_redis):
    with pytest.raises(OperationalError, match="mismatch"):
        connect_to_broker(tls_redis, "127.0.0.1", is_trusted=True)


@pytest.mark.sqlite
def test_trusted_certificate_is_accepted(tls_redis):
    assert connect_to_broker(tls_redis, "localhost", is_trusted=True)


@pytest.mark.postgresql
def test_health_check_fails_while_redis_refuses_writes(redis, start_worker, client, settings):
    settings.HEARTBEAT_TIMEOUT = timedelta(seconds=2)
    start_worker()
    with redis_client.from_url(redis.url) as server:
        server.config_set("maxmemory", 1)
        wait_until(lambda: client.get("/health/").status_code == 503, timeout_seconds=30)
        assert client.get("/health/").json()["worker"] is False
        job = jobs.enqueue_job(sample_jobs.add, None, a=1, b=2)
        server.config_set("maxmemory", 0)
    assert wait_for_job(job).result == 3
    wait_until(lambda: client.get("/health/").status_code == 200)
