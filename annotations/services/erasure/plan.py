"""The stored plan of an erasure. Building it changes nothing, and applying it can be repeated after a crash."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import polars as pl
from django.db.models import Model
from pydantic import BaseModel

from linkage.services.datasets.blocklist import Identifier
from linkage.storage import files as storage
from linkage.storage.zip_files import list_files


class ErasurePlan(BaseModel):
    directory: str
    """Holds the plan, and in `files` the replacements of stored files, under their storage names."""
    keys: set[tuple[str, str]]
    identifiers: list[tuple[str, str, list[str], str]]
    receipt: dict[str, int]
    override_ids: list[int]
    terms: set[str] = set()
    """The lower-case values to redact from free text."""
    deleted_names: list[str] = []
    row_updates: list[tuple[str, int, dict[str, Any]]] = []
    """The model label, primary key and new field values of each row that describes a replaced file."""

    @classmethod
    def load(cls, directory: str) -> ErasurePlan | None:
        """Return None unless a plan was completed in `directory`."""
        path = storage.get_storage_path(f"{directory}/plan.json")
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    def save(self) -> None:
        storage.write_json(f"{self.directory}/plan.json", self.model_dump(mode="json"))

    def get_identifiers(self) -> list[Identifier]:
        return list(map(Identifier._make, self.identifiers))

    def update_row(self, row: Model, **fields: Any) -> None:
        self.row_updates.append((row._meta.label, row.pk, fields))

    def get_staged_name(self, name: str) -> str:
        return f"{self.directory}/files/{name}"

    def replace_file(self, name: str) -> AbstractContextManager[Path]:
        """Yield the path at which to write the replacement of the stored file `name`."""
        return storage.write_stored_file(self.get_staged_name(name))

    def replace_frame(self, name: str, frame: pl.DataFrame | pl.LazyFrame, **options: Any) -> None:
        storage.write_frame(self.get_staged_name(name), frame, **options)

    def delete_other_files(self, directory: str, retained_names: set[str]) -> None:
        """Delete the entries of `directory` whose storage names are not in `retained_names`."""
        names = (f"{directory}/{path.name}" for path in storage.get_storage_path(directory).glob("*"))
        self.deleted_names += [name for name in names if name not in retained_names]

    def apply_to_files(self) -> None:
        staged_root = storage.get_storage_path(f"{self.directory}/files")
        for path in list_files(staged_root):
            path.replace(storage.get_storage_path(path.relative_to(staged_root).as_posix()))
        for name in self.deleted_names:
            # File by file, because `delete_directory` ignores errors.
            for path in list_files(storage.get_storage_path(name)):
                path.unlink()
            storage.delete_directory(name)
