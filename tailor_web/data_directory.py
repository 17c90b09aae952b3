"""The directory that holds an installation's files, its secret key and, when embedded, its database."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def get_data_directory() -> Path:
    return Path(os.environ.get("TAILOR_DATA_DIR") or "tailor-data").expanduser().resolve()


def get_or_create_secret_key(directory: Path) -> str:
    """Read the installation's key, creating the directory and the key on first use."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = directory / "secret_key"
    if not path.exists():
        # link() is atomic, so processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=directory) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            os.link(temporary_file.name, path)
    return path.read_text().strip()
