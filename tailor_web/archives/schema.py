"""The archive format: its manifest, and the tables and columns of each version. docs/backup.md describes the file.

A released version's schema never changes. The first change to an archived model or file after a release adds a version
here, and a function to `upgrades.py`.
"""

from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from linkage.engine.io.readers.limits import GIGABYTE
from linkage.models import Role
from linkage.storage.zip_files import ZipFormat

type Row = dict[str, Any]

MAX_ARCHIVED_USERS = 900

# Table name -> column names, separated by spaces. The manifest gives their order within a row.
VERSION_1 = {
    "linkage.project": "id name kind cardinality config created_at",
    "linkage.dataset": (
        "id project side version name size upload_file records_file read_options read_as sheet_names id_column "
        "columns record_count profile notes problem created_by created_at"
    ),
    "linkage.truth": "id project name pairs_file pair_count created_at",
    "linkage.configuration": "id project name config updated_at",
    "linkage.experiment": "id project name created_at",
    "linkage.run": (
        "id dataset_a dataset_b project number purpose name experiment requested config label_count evidence_folder "
        "updates updated_from summary error created_by created_at finished_at folder"
    ),
    "linkage.grouping": "id dataset_a dataset_b project number run folder next_id counts created_at",
    "linkage.mergerules": "id project by_column date_column source_column sources",
    "linkage.override": "id project entity_id column value side key user updated_at",
    "linkage.activity": "id project user action detail created_at",
    "annotations.reviewsettings": (
        "id project votes_per_pair consensus lease_minutes teaching_pairs known_answer_every retrain columns"
    ),
    "annotations.guideline": "id project version text author created_at",
    "annotations.calibrationround": "id project created_at closed_at",
    "annotations.queuedpair": (
        "id project purpose key_a key_b own_values expected calibration asked_by position fingerprint stale_match "
        "status dispute match votes_counted complete"
    ),
    "annotations.vote": "id values fingerprint guideline created_at project pair user answer note replaces seconds",
    "annotations.rulingbatch": "id project user source note created_at undone_at undone_by",
    "annotations.ruling": "id values fingerprint guideline created_at batch pair match",
    "annotations.audit": "id project number run size seed strata stopped created_by created_at labels_file",
    "annotations.sampledpair": "id audit pair stratum selection_probability",
    "annotations.goldset": (
        "id project number name label_count match_count columns method created_by created_at folder"
    ),
    "annotations.labelimport": (
        "id project name token held_out counts applied_at overruled created_by created_at folder"
    ),
    "annotations.labelimport_batches": "id labelimport rulingbatch",
}
VERSION_2 = VERSION_1 | {
    "linkage.mergerules": VERSION_1["linkage.mergerules"] + " groups",
    "linkage.project": VERSION_1["linkage.project"].replace(" cardinality", "") + " requires_publishing",
    "linkage.dataset": VERSION_1["linkage.dataset"] + " is_held erased_count is_original_replaced",
    "linkage.erasure": "id project receipt created_by created_at finished_at",
    "linkage.blocklist": "id project key entries",
    "linkage.source": "id project key name is_duplicate_free",
    "linkage.run": VERSION_1["linkage.run"].replace(" dataset_a dataset_b", "") + " is_held",
    "linkage.run_input_datasets": "id run dataset",
    "linkage.grouping": VERSION_1["linkage.grouping"].replace(" dataset_a dataset_b", "") + " replaced_at",
    "linkage.grouping_input_datasets": "id grouping dataset",
    "annotations.queuedpair": VERSION_1["annotations.queuedpair"] + " source_a source_b",
    "linkage.override": VERSION_1["linkage.override"] + " records cleared_at",
    "annotations.screening": "id project reference_side threshold",
    "annotations.entityedit": "id batch kind records other_records is_remainder_entity",
    "annotations.reviewsettings": VERSION_1["annotations.reviewsettings"] + " combine_pairs list_pairs imply_labels",
    "annotations.vote": VERSION_1["annotations.vote"] + " task_token",
    "annotations.audit": VERSION_1["annotations.audit"] + " subgrouping",
    "annotations.patterngroup": (
        "id project number description pair_count sample_size match created_by created_at pairs_file"
    ),
    "annotations.patterngroup_batches": "id patterngroup rulingbatch",
    "annotations.calibrationround": VERSION_1["annotations.calibrationround"] + " is_annotators_only",
    "annotations.rulingbatch": VERSION_1["annotations.rulingbatch"] + " is_from_api",
}
SCHEMAS = {1: VERSION_1, 2: VERSION_2}

ARCHIVE_FORMAT = ZipFormat("Tailor project archive", version=max(SCHEMAS), max_bytes=64 * GIGABYTE)


class ArchivedUser(BaseModel):
    """Passwords, tokens and account levels are not archived."""

    id: int
    username: Annotated[str, StringConstraints(pattern=r"^[^\x00]{1,150}$")]
    role: Role | None
    """None for a former member."""


class Manifest(BaseModel):
    version: int
    name: str
    current_run: int | None
    users: list[ArchivedUser] = Field(alias="people", max_length=MAX_ARCHIVED_USERS)
    columns: dict[str, list[str]]
    row_counts: dict[str, int] = Field(alias="counts")


def matches_schema(columns_by_table: dict[str, list[str]], version: int) -> bool:
    expected = {table_name: sorted(columns.split()) for table_name, columns in SCHEMAS[version].items()}
    return {table_name: sorted(columns) for table_name, columns in columns_by_table.items()} == expected


def get_rows_member_name(table_name: str) -> str:
    return f"rows/{table_name}.jsonl"
