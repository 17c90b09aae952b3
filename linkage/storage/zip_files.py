"""The ZIP container of backups and project archives. This module does not import Django."""

import io
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from linkage.engine.errors import InputError
from linkage.engine.io.readers.limits import GIGABYTE
from linkage.storage.atomic import PARTIAL_SUFFIX, fsync_file, write_atomically

MANIFEST_NAME = "manifest.json"
# Directories of this name hold temporary files. Backups and archives omit them, and housekeeping deletes them.
STAGING_DIRECTORY_NAME = "staging"
# Enough for about half a million members.
MAX_CENTRAL_DIRECTORY_BYTES = 64 * 1024**2
MAX_MANIFEST_BYTES = 1024**2
SAFE_MEMBER_NAME = re.compile(r"\w[\w.-]{0,200}(/\w[\w.-]{0,200}){0,9}", re.ASCII)


@dataclass(frozen=True)
class ZipFormat:
    title: str
    version: int
    """The version that is written. Every earlier one is read too."""
    max_bytes: int | None = None

    @contextmanager
    def open_for_writing(self, target: Path, manifest: dict[str, Any]) -> Iterator[ZipFile]:
        """The manifest is written last, so the block may add to it. `target` is written atomically."""
        with (
            write_atomically(target) as partial_path,
            _create_private_file(partial_path) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as zip_file,
        ):
            yield zip_file
            zip_file.writestr(MANIFEST_NAME, json.dumps({"format": self.title, "version": self.version} | manifest))

    @contextmanager
    def open_for_reading(self, source: Path, extraction_directory: Path) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
        """Yield the file and its manifest, if it has this format and fits on the disk of `extraction_directory`."""
        try:
            with _BoundedReader(io.FileIO(source)) as file, ZipFile(file) as zip_file:
                self._check_members(zip_file, shutil.disk_usage(extraction_directory).free)
                yield zip_file, self._read_manifest(zip_file)
        except BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error:
            raise self.create_invalid_file_error() from None

    def create_invalid_file_error(self) -> InputError:
        return InputError(f"That is not a {self.title}, or it is damaged.")

    def _check_members(self, zip_file: ZipFile, free_bytes: int) -> None:
        members = zip_file.infolist()
        for member in members:
            # zipfile decompresses these two methods incrementally, and never beyond the declared size.
            is_supported = member.compress_type in (ZIP_STORED, ZIP_DEFLATED) and not member.flag_bits & 1
            if not is_supported or not SAFE_MEMBER_NAME.fullmatch(member.filename):
                raise self.create_invalid_file_error()
        total_bytes = sum(member.file_size for member in members)
        if self.max_bytes and total_bytes > self.max_bytes:
            raise InputError(f"That unpacks to over {self.max_bytes // GIGABYTE} GB, the most that Tailor imports.")
        if total_bytes > free_bytes:
            raise InputError(
                f"That unpacks to {total_bytes / GIGABYTE:.1f} GB, "
                f"and the disk has {free_bytes / GIGABYTE:.1f} GB free."
            )

    def _read_manifest(self, zip_file: ZipFile) -> dict[str, Any]:
        try:
            with zip_file.open(MANIFEST_NAME) as file:
                manifest = json.loads(file.read(MAX_MANIFEST_BYTES))
            title, version = manifest["format"], manifest["version"]
        except KeyError, TypeError, ValueError, RecursionError:
            raise self.create_invalid_file_error() from None
        if title != self.title or not isinstance(version, int) or version < 1:
            raise self.create_invalid_file_error()
        if version > self.version:
            raise InputError(
                f"That {self.title} is from a newer Tailor. It has format version {version}, and this installation "
                f"reads up to version {self.version}. Upgrade Tailor first."
            )
        return manifest


def check_output_path(target: Path, overwrite: bool) -> None:
    """Commands call this before any slow work."""
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{target} cannot be written. Name a file in a directory that exists.")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists already. Name another file, or add --overwrite.")


def extract_member(zip_file: ZipFile, name: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with zip_file.open(name) as source, _create_private_file(target) as file:
        shutil.copyfileobj(source, file, 1024**2)
    fsync_file(target)


def hard_link_tree(source: Path, target: Path) -> None:
    """Hard-link the files of `source` into `target`, where they use no space and survive deletion from `source`.

    A stored file is written before its row and deleted after it. Linking just before and just after a database
    snapshot is opened therefore captures every file that the snapshot references.
    """
    for parent, subdirectories, names in os.walk(source):
        subdirectories[:] = [name for name in subdirectories if name != STAGING_DIRECTORY_NAME]
        target_parent = target / Path(parent).relative_to(source)
        target_parent.mkdir(parents=True, exist_ok=True)
        for name in names:
            with suppress(FileNotFoundError):
                if not name.endswith(PARTIAL_SUFFIX):
                    # Via a temporary name, so that an earlier link survives if the file was just deleted.
                    os.link(Path(parent, name), link := target_parent / uuid4().hex)
                    link.replace(target_parent / name)
                    # rename() does nothing when both names link to one inode.
                    link.unlink(missing_ok=True)


def list_files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(child for child in path.rglob("*") if child.is_file())


def _create_private_file(path: Path) -> io.BufferedWriter:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


class _BoundedReader(io.BufferedReader):
    """ZipFile reads the central directory in one call, whatever size the file declares for it."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > MAX_CENTRAL_DIRECTORY_BYTES:
            raise BadZipFile
        return super().read(size)
