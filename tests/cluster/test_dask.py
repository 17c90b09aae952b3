"""Runs on real Dask clusters on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType

import fsspec
import psutil
import pytest
from distributed import Client
from moto.server import ThreadedMotoServer
from polars.testing import assert_frame_equal

from linkage.engine.errors import InputError
from linkage.engine.partitioned import cluster as cluster_module
from linkage.engine.partitioned import comparing
from linkage.engine.partitioned.cluster import connect_to_cluster, start_local_cluster
from linkage.engine.progress import StageTracker
from linkage.services.runs import comparison_store, outputs
from tailor_web.cli import main
from tests.cluster.conftest import link_both_ways, read_outputs
from tests.engine.linking import generate_cached_records
from tests.support.factories import make_project, run_project
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def s3_server():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        yield
    server.stop()


@pytest.fixture(scope="module")
def cluster(s3_server):
    """Its workers inherit the environment of `s3_server`."""
    with start_local_cluster(2, is_encrypted=False) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def write_people(change_directory):
    generate_cached_records(records=120).a.write_csv("a.csv")


def test_local_cluster_listens_on_loopback_and_leaves_only_the_outputs():
    main(["link", "a.csv", "--out", "expected"])
    command = [sys.executable, "-m", "tailor_web", "link", "a.csv", "--out", "actual", "--scheduler", "local"]
    environment, addresses = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}, set()
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            pids = {process.pid, *(child.pid for child in process.children(recursive=True))}
            addresses |= {c.laddr for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in pids}
            time.sleep(0.2)
        assert process.stderr.read() == b""
    assert len(addresses) > 2
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    assert read_outputs("actual") == read_outputs("expected")


def test_input_and_work_directory_on_s3(cluster):
    storage, people = fsspec.filesystem("s3", use_listings_cache=False), generate_cached_records(records=120).a
    storage.mkdir("register")
    for index, part in enumerate(people.iter_slices(70)):
        with storage.open(f"register/people/{index}.parquet", "wb") as file:
            part.write_parquet(file)
    main(["link", "a.csv", "--out", "expected"])
    options = ["--scheduler", cluster.scheduler_address, "--work-directory", "s3://register/work"]
    main(["link", "s3://register/people", "--out", "actual", *options])
    assert read_outputs("actual") == read_outputs("expected")
    assert storage.find("register") == ["register/people/0.parquet", "register/people/1.parquet"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv does not exist"),
        ("s3://absent/people", "s3://absent/people does not exist"),
        ("a.csv --work-directory s3://absent/work", "bucket does not exist"),
        ("a.csv --work-directory unknown://work", "Give a path or an s3:// URL"),
    ],
)
def test_invalid_location_is_reported(cluster, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["link", *arguments.split(), "--out", "out", "--scheduler", cluster.scheduler_address])


def test_app_stores_the_run_of_one_process(cluster, db, settings, tmp_path):
    expected = make_project().current_run
    settings.SCHEDULER, settings.WORK_DIRECTORY = cluster.scheduler_address, str(tmp_path / "work")
    project = make_project()
    actual = project.current_run
    for output in (outputs.scan_pairs, outputs.scan_clusters, outputs.scan_query_pairs):
        assert_frame_equal(output(actual).collect(), output(expected).collect(), check_exact=True)
    fields = outputs.get_run_config(expected).fields
    assert_frame_equal(*(comparison_store.read_comparisons(run, fields).to_frame() for run in (actual, expected)))
    for columns in zip(
        *(comparison_store.read_encoded_columns(run, fields).values() for run in (actual, expected)), strict=True
    ):
        assert columns[0].decode_cells().equals(columns[1].decode_cells())
    assert list((tmp_path / "work").iterdir()) == []
    assert run_project(project, model="fellegi_sunter").summary["reused_vectors"]


def test_cancelling_stops_the_tasks_and_deletes_their_files(cluster, tmp_path):
    (started := tmp_path / "started").mkdir()

    # A nested function is pickled by value, so the workers need not import this module.
    def write_slowly(workspace, index):
        (started / str(index)).touch()
        time.sleep(0.5)
        Path(workspace.url.removeprefix("file://")).mkdir(exist_ok=True)  # As on S3, where any write succeeds.

    def cancel_once_started(stage, fraction):
        if any(started.iterdir()):
            raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        connect_to_cluster(cluster.scheduler_address, "work", StageTracker(cancel_once_started)) as runner,
        runner.enter_stage("comparing", step_count=1),
    ):
        runner.run_tasks(write_slowly, [runner.workspace] * 100, range(100))
    with Client(cluster, set_as_default=False) as client:
        count_running = lambda dask_worker: dask_worker.state.executing_count  # noqa: E731
        wait_until(lambda: not cluster.scheduler.tasks and not any(client.run(count_running).values()))
    assert len(list(started.iterdir())) < 50
    assert list(Path("work").iterdir()) == []


def test_worker_without_the_work_directory_is_reported(cluster):
    with connect_to_cluster(cluster.scheduler_address, "work", StageTracker()) as runner:
        runner.workspace.delete()
        with pytest.raises(InputError, match="Every worker needs the work directory"):
            runner.run_tasks(abs, [1])


def test_worker_without_a_plug_in_is_reported(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "absent_plug_in", module := ModuleType("absent_plug_in"))
    module.Method = type("Method", (), {"__module__": module.__name__})
    with (
        connect_to_cluster(cluster.scheduler_address, "work", StageTracker()) as runner,
        pytest.raises(InputError, match="lacks the module absent_plug_in"),
    ):
        runner.run_tasks(repr, [module.Method()])


def test_unreachable_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unlistening, pytest.raises(SystemExit, match="Cannot connect to a Dask scheduler"):
        unlistening.bind(("127.0.0.1", 0))
        main(["link", "a.csv", "--out", "out", "--scheduler", f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"])
    assert list(Path("out").iterdir()) == []


def test_killed_worker_loses_nothing(cluster, monkeypatch, tmp_path):
    marker = tmp_path / "killed"

    def die_after_first_write(*arguments):
        from linkage.engine.partitioned.comparing import _compare_bucket

        result = _compare_bucket(*arguments)
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    monkeypatch.setattr(comparing, "_compare_bucket", die_after_first_write)
    link_both_ways("a.csv", cluster.scheduler_address)
    assert marker.exists()
