"""A temporary installation for the web benchmarks. Import Django's models only inside `create_installation`."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.core.management import call_command

TAILOR_COMMAND = [sys.executable, "-m", "tailor_web"]


@contextmanager
def create_installation(data_directory: Path | None = None) -> Iterator[Path]:
    """Set up and migrate Django in `data_directory`, or else in a temporary directory, and yield that directory."""
    with tempfile.TemporaryDirectory(prefix="tailor-benchmark-") as temporary_directory:
        directory = data_directory or Path(temporary_directory)
        os.environ |= {"TAILOR_DATA_DIR": str(directory.resolve()), "DJANGO_SETTINGS_MODULE": "tailor_web.settings"}
        django.setup()
        call_command("migrate", verbosity=0)
        yield directory


@contextmanager
def start_server() -> Iterator[int]:
    """Start `tailor serve` on loopback, and yield its port."""
    with subprocess.Popen([*TAILOR_COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            port_matches = (re.search(r"ready at \S+:(\d+)", line) for line in server.stdout or ())
            yield int(next(filter(None, port_matches))[1])
        finally:
            server.terminate()
