"""Inserting an archive's rows and extracting its files, under new ids and storage names.

An archive is untrusted: a row can reference only rows and files of the same archive.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZipFile

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Field, Model

from annotations.services.db.throttling import BATCH_SIZE, throttle_batches
from linkage.engine.io.readers.limits import MAX_LINE_BYTES
from linkage.models import Project
from linkage.storage import files as storage
from linkage.storage import zip_files
from tailor_web.archives.schema import ARCHIVE_FORMAT, Row
from tailor_web.archives.tables import ArchivedTable
from tailor_web.archives.upgrades import RowReader


class ArchiveLoader:
    def __init__(self, zip_file: ZipFile, read_rows: RowReader, user_id_mapping: dict[int, int]) -> None:
        self.zip_file, self.read_rows = zip_file, read_rows
        self.member_names = sorted(zip_file.namelist())
        self.extracted_members: set[str] = set()
        # Both map a value in the archive to its value in this installation.
        self.id_mappings: dict[type[Model], dict[int, int]] = defaultdict(dict, {User: user_id_mapping})
        self.storage_name_mapping: dict[str, str] = {}

    @property
    def project(self) -> Project:
        (pk,) = self.id_mappings[Project].values()
        return Project(pk=pk)

    def import_table(self, table: ArchivedTable) -> Iterator[int]:
        """Insert the rows in short transactions, which let other projects' votes through. Yields each batch's size."""
        for rows in throttle_batches(self._read_batches(table)):
            for row in rows:
                for column, subdirectory in table.path_fields.items():
                    row[column] = self._map_storage_name(row[column], subdirectory)
            new_ids = self._insert_rows(table, rows)
            self.id_mappings[table.model].update(zip((row["id"] for row in rows), new_ids, strict=True))
            if table.path_property:
                column, attribute = table.path_property
                for row, pk in zip(rows, new_ids, strict=True):
                    self._extract_files(row[column], getattr(table.model._base_manager.get(pk=pk), attribute))
            yield len(rows)

    def _read_batches(self, table: ArchivedTable) -> Iterator[list[Row]]:
        """A batch ends before a row that references one of its rows, as a revised vote does: it needs the new id."""
        self_references = [field.name for field in table.fields if field.related_model is table.model]
        rows_by_id: dict[int, Row] = {}
        batch_bytes = 0
        for row in self.read_rows(table.name):
            if row["id"] in rows_by_id or row["id"] in self.id_mappings[table.model]:
                raise ARCHIVE_FORMAT.create_invalid_file_error()
            is_full = len(rows_by_id) == BATCH_SIZE or batch_bytes > MAX_LINE_BYTES
            if is_full or any(row.get(column) in rows_by_id for column in self_references):
                yield list(rows_by_id.values())
                rows_by_id, batch_bytes = {}, 0
            rows_by_id[row["id"]] = row
            batch_bytes += len(json.dumps(row))
        if rows_by_id:
            yield list(rows_by_id.values())

    def _insert_rows(self, table: ArchivedTable, rows: list[Row]) -> list[int]:
        """Uses SQL, because the ORM would overwrite `auto_now` and `auto_now_add` fields."""
        fields = [field for field in table.model._meta.concrete_fields if not field.primary_key]
        with transaction.atomic(), connection.cursor() as cursor:
            quote = connection.ops.quote_name
            values = [
                field.get_db_prep_save(self._parse_value(field, row), cursor.db) for row in rows for field in fields
            ]
            placeholders = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(rows))
            columns = ", ".join(quote(str(field.column)) for field in fields)
            table_name = quote(table.model._meta.db_table)
            cursor.execute(f"INSERT INTO {table_name} ({columns}) VALUES {placeholders} RETURNING id", values)
            # Ids are assigned in row order, but may be returned in any order.
            return sorted(pk for (pk,) in cursor.fetchall())

    def _parse_value(self, field: Field, row: Row) -> Any:
        if field.name not in row:
            return field.get_default()
        if row[field.name] is None:
            return None
        if field.related_model:
            return self.id_mappings[field.related_model][row[field.name]]
        value = field.to_python(row[field.name])
        field.run_validators(value)
        if field.choices and value != "" and not any(value == choice for choice, _ in field.choices):
            raise ARCHIVE_FORMAT.create_invalid_file_error()
        return value

    def _map_storage_name(self, archived_name: str, subdirectory: str) -> str:
        """Rows that shared a file, as runs may, share its copy."""
        if archived_name not in self.storage_name_mapping:
            suffix = PurePosixPath(archived_name).suffix[:12]
            storage_name = storage.generate_storage_name(f"{self.project.directory}/{subdirectory}", suffix)
            self._extract_files(archived_name, storage_name)
            self.storage_name_mapping[archived_name] = storage_name
        return self.storage_name_mapping[archived_name]

    def _extract_files(self, archived_name: str, storage_name: str) -> None:
        """Extract a file or a directory. Extracting a member twice is rejected, as it would evade the size limit."""
        prefix = f"files/{archived_name}"
        # "0" follows "/" in ASCII, so this range holds exactly the names within the directory.
        start, stop = (bisect_left(self.member_names, prefix + character) for character in "/0")
        for member in self.member_names[start:stop] or [prefix]:
            if member in self.extracted_members:
                raise ARCHIVE_FORMAT.create_invalid_file_error()
            self.extracted_members.add(member)
            target = storage.get_storage_path(storage_name + member.removeprefix(prefix))
            zip_files.extract_member(self.zip_file, member, target)
