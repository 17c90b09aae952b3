import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.workspace import create_workspace
from tailor_web.cli import main
from tailor_web.commands import link


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def start_thread_runner(partition_bytes, **options):
    """The engine needs only an `Executor`, and a thread starts much faster than a cluster."""
    with create_workspace(".") as workspace, ThreadPoolExecutor(1) as executor:
        yield TaskRunner(executor, 1, workspace, partition_bytes=partition_bytes, **options)


@pytest.fixture
def use_threads(monkeypatch):
    def patch_cluster(partition_bytes):
        monkeypatch.setattr(
            link, "connect_to_cluster", lambda *arguments: start_thread_runner(partition_bytes, stages=arguments[-1])
        )

    return patch_cluster


def read_outputs(directory):
    outputs = {path.name: path.read_text() for path in Path(directory).iterdir()}
    report = json.loads(outputs["report.json"])
    return outputs | {"report.json": report | {"seconds": list(report["seconds"])}}


def link_both_ways(options, scheduler="threads"):
    """Assert that `tailor link` writes the same files with a scheduler as without, and return them."""
    main(["link", *options.split(), "--out", "expected"])
    main(["link", *options.split(), "--out", "actual", "--scheduler", scheduler])
    expected = read_outputs("expected")
    assert read_outputs("actual") == expected
    assert expected["report.json"]["counts"]["matched"] > 10
    return expected
