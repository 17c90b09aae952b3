"""The Parquet files through which the tasks of one run pass data, on a shared file system or on S3."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from uuid import uuid4

import fsspec
import polars as pl
from fsspec.implementations.local import LocalFileSystem

from linkage.engine.arrays import IntArray
from linkage.engine.errors import InputError

# It exists for as long as the run needs its tasks.
MARKER_NAME = "running"


@dataclass(frozen=True)
class Workspace:
    url: str

    def write_frame(self, name: str, frame: pl.DataFrame) -> None:
        frame.write_parquet(buffer := BytesIO(), compression="lz4", statistics=False)
        file_system, path = fsspec.url_to_fs(f"{self.url}/{name}.parquet")
        file_system.pipe_file(path, buffer.getvalue())

    def read_frame(self, name: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
        file_system, path = fsspec.url_to_fs(f"{self.url}/{name}.parquet")
        return pl.read_parquet(file_system.cat_file(path), columns=None if columns is None else list(columns))

    def write_array(self, name: str, array: IntArray) -> None:
        self.write_frame(name, pl.DataFrame({"value": array}))

    def read_array(self, name: str) -> IntArray:
        return self.read_frame(name).to_series().to_numpy()

    def delete_frames(self, names: Iterable[str]) -> None:
        file_system, path = fsspec.url_to_fs(self.url)
        for name in names:
            file_system.rm_file(f"{path}/{name}.parquet")

    def is_open(self) -> bool:
        file_system, path = resolve_url(f"{self.url}/{MARKER_NAME}")
        return bool(file_system.exists(path))

    def delete(self) -> None:
        """A cancelled task may still be writing. It finds the marker gone when it ends, and deletes what remains."""
        delete_directory(f"{self.url}/{MARKER_NAME}")
        with suppress(OSError):
            delete_directory(self.url)


def resolve_url(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """Return the file system and the path of a user's path or URL."""
    try:
        return fsspec.url_to_fs(url, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise InputError(f"{url} cannot be opened ({error}). Give a path or an s3:// URL.") from error


def list_directory(url: str) -> list[str]:
    """Return the names in a directory, which need not exist."""
    file_system, path = resolve_url(url)
    return (
        [PurePosixPath(child).name for child in file_system.ls(path, detail=False)] if file_system.exists(path) else []
    )


def delete_directory(url: str) -> None:
    file_system, path = resolve_url(url)
    with suppress(FileNotFoundError):
        file_system.rm(path, recursive=True)


@contextmanager
def create_workspace(parent_url: str) -> Iterator[Workspace]:
    """Yield a new directory in `parent_url`, and delete it afterwards. It holds the records' values."""
    file_system, path = resolve_url(f"{parent_url.rstrip('/')}/.tailor-work-{uuid4().hex}")
    if isinstance(file_system, LocalFileSystem):
        # Workers under another account of the same group need it too.
        Path(path).mkdir(0o770, parents=True)
    workspace = Workspace(file_system.unstrip_protocol(path))
    try:
        file_system.pipe_file(f"{path}/{MARKER_NAME}", b"")
        yield workspace
    finally:
        workspace.delete()


def concatenate_frames(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The column types of an empty frame do not count, unless all are empty."""
    frames = list(frames)
    return pl.concat([frame for frame in frames if frame.height] or frames[:1], rechunk=True)


@dataclass(frozen=True)
class Exchange:
    """A shuffle. Each writer stores one file for each bucket, and the reader of a bucket concatenates its files."""

    workspace: Workspace
    name: str
    writer_count: int
    bucket_count: int

    def scatter_rows(self, writer_index: int, frame: pl.DataFrame, bucket_indices: IntArray) -> None:
        """Write every bucket. Its rows keep their order."""
        key = pl.Series("bucket_index", bucket_indices)
        parts = frame.with_columns(key).partition_by(key.name, as_dict=True, include_key=False)
        for bucket_index in range(self.bucket_count):
            self.write_part(writer_index, bucket_index, parts.get((bucket_index,), frame.clear()))

    def write_part(self, writer_index: int, bucket_index: int, frame: pl.DataFrame) -> None:
        self.workspace.write_frame(self._get_part_name(writer_index, bucket_index), frame)

    def read_part(self, writer_index: int, bucket_index: int) -> pl.DataFrame:
        return self.workspace.read_frame(self._get_part_name(writer_index, bucket_index))

    def read_bucket(self, bucket_index: int) -> pl.DataFrame:
        return concatenate_frames(self.read_part(index, bucket_index) for index in range(self.writer_count))

    def delete(self) -> None:
        """Only the coordinator calls this, once all readers have finished: a failed reader runs again."""
        writers, buckets = range(self.writer_count), range(self.bucket_count)
        self.workspace.delete_frames(self._get_part_name(writer, bucket) for writer in writers for bucket in buckets)

    def _get_part_name(self, writer_index: int, bucket_index: int) -> str:
        return f"{self.name}-{bucket_index}-{writer_index}"
