"""An upload is stored as a draft, parsed, reparsed if its options change, and accepted as a source's next version."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import polars as pl
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Max

from linkage import hooks
from linkage.engine.autoconfig import column_statistics
from linkage.engine.errors import InputError
from linkage.engine.io.readers import (
    ParsedTable,
    ReadOptions,
    SheetError,
    compute_content_hashes,
    extract_record_ids,
    limits,
    read_table,
)
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Dataset, Project
from linkage.services import activity
from linkage.services.datasets import blocklist, content_ids, diffs, label_hashes, originals, records, sources
from linkage.storage import files as storage

# Up to this size, parsing takes less time than starting a job.
MAX_INLINE_BYTES = 1024**2
# Used only to select the job queue.
ESTIMATED_BYTES_PER_RECORD = 100
# Two ids must fit in one entry of a PostgreSQL B-tree index, which holds 2,704 bytes.
MAX_ID_BYTES = 1000


def upload_draft(
    project: Project,
    side: str,
    file: File,
    user: User | None,
    options: ReadOptions | None = None,
    id_column: str | None = None,
) -> Dataset:
    """Store `file` as the draft of source `side`, replacing any previous draft. Parsing may continue in a job.

    If `side` is the key after that of the last source, a source is added.
    """
    draft = _store_upload(project, side, file, user)
    reparse_draft(draft, options or ReadOptions(), id_column)
    return draft


def add_dataset(
    project: Project,
    side: str,
    file: File,
    user: User | None,
    id_column: str | None = None,
    *,
    is_scheduled: bool = False,
) -> Dataset:
    """Store, parse and accept `file` synchronously, without a preview.

    With `is_scheduled` the version is held, and if its records are those of the latest version, that is returned.
    """
    draft = _store_upload(project, side, file, user)
    parse_draft(jobs.ignore_progress, draft.pk, id_column)
    draft.refresh_from_db()
    if is_scheduled and (previous := get_previous_version(draft)) and _has_same_records(draft, previous):
        discard_draft(draft)
        return previous
    try:
        return accept_draft(draft, user, hold=is_scheduled)
    except InputError:
        discard_draft(draft)
        raise


def reparse_draft(draft: Dataset, options: ReadOptions, id_column: str | None = None) -> None:
    """Parse the draft with `options`. `id_column` is None to infer it, and "" for no id column."""
    if draft.job:
        jobs.cancel_job(draft.job)
    read_options = asdict(options) | {"id_column": id_column}
    Dataset.objects.filter(pk=draft.pk, version=None).update(read_options=read_options, job=None)
    if draft.size <= MAX_INLINE_BYTES:
        parse_draft(jobs.ignore_progress, draft.pk, id_column)
    else:
        queue = jobs.select_queue(draft.size // ESTIMATED_BYTES_PER_RECORD)
        jobs.enqueue_job_for(draft, parse_draft, draft.project, queue=queue, id_column=id_column)
    draft.refresh_from_db()


@register_job("dataset.read")
def parse_draft(progress: jobs.ProgressCallback, pk: int, id_column: str | None) -> None:
    draft = Dataset.objects.get(pk=pk)
    draft_query = Dataset.objects.filter(pk=pk, version=None)
    progress("Reading the file", 0.05)
    options = ReadOptions(**{name: value for name, value in draft.read_options.items() if name != "id_column"})
    try:
        table = read_table(storage.get_storage_path(draft.upload_file), draft.name, options)
    except InputError as error:
        sheet_names = list(error.sheet_names) if isinstance(error, SheetError) else []
        draft_query.update(
            problem=str(error), records_file="", columns=[], profile=[], notes=[], sheet_names=sheet_names
        )
        storage.delete_files(draft.records_file)
        return
    progress("Checking the ids", 0.35)
    requested_id_column, uploaded_count = id_column, len(table.frame)
    id_column, record_ids, error_message = _derive_record_ids(draft, table, requested_id_column)
    table, record_ids = blocklist.omit_erased_records(draft, table, id_column, record_ids, get_previous_version(draft))
    if record_ids.is_empty():
        error_message = f"Every record of {draft.name} was erased from this project."
    elif error_message and len(record_ids) < uploaded_count:
        # The error may quote an erased id.
        id_column, record_ids, error_message = _derive_record_ids(draft, table, requested_id_column)
    compared_values = pl.DataFrame([column for column in table.values if column.name != id_column])
    if not id_column and not error_message:
        record_ids = content_ids.inherit_record_ids(draft, compared_values, record_ids)
    progress("Describing the columns", 0.5)
    with ThreadPoolExecutor(1) as executor:
        # Hashing holds the GIL, so the statistics use another core meanwhile.
        profile = executor.submit(column_statistics.compute_column_statistics, table.frame)
        content_hashes = compute_content_hashes(compared_values)
    progress("Storing the records", 0.7)
    records_file = storage.generate_storage_name(f"{draft.project.directory}/datasets", ".parquet")
    records.write_records(records_file, table.frame, record_ids, content_hashes, table.dates)
    is_still_draft = draft_query.update(
        records_file=records_file,
        read_as=asdict(table.options),
        sheet_names=list(table.sheet_names),
        id_column=id_column,
        columns=table.frame.columns,
        record_count=len(table.frame),
        erased_count=uploaded_count - len(table.frame),
        profile=profile.result(),
        notes=[*table.notes, *([] if id_column or error_message else _describe_unusable_id_columns(table))],
        problem=error_message,
    )
    storage.delete_files(draft.records_file if is_still_draft else records_file)
    if is_still_draft and (previous := get_previous_version(draft)):
        progress("Finding what has changed", 0.9)
        draft.refresh_from_db()
        label_hashes.inherit_label_hashes(draft)
        diffs.diff_versions(previous, draft)


def accept_draft(draft: Dataset, user: User | None, *, keep_labels: bool = False, hold: bool = False) -> Dataset:
    """With `keep_labels`, the labels of changed records do not become stale.

    If there is a current result, the version is held with `hold` and in a project that requires publishing.
    """
    if keep_labels and _is_ready(draft) and (previous := get_previous_version(draft)):
        label_hashes.retain_label_hashes(draft, previous)
    draft.refresh_from_db()
    if _is_ready(draft) and not draft.version:
        originals.replace_if_needed(draft)
    with transaction.atomic():
        draft.refresh_from_db()
        if draft.version:
            return draft
        if not _is_ready(draft):
            raise InputError(draft.problem or f"{draft.name} has not been read yet.")
        sources.activate_source(draft.project, draft.side)
        latest_version = draft.project.datasets.filter(side=draft.side).aggregate(latest=Max("version"))["latest"]
        draft.version = (latest_version or 0) + 1
        project = draft.project.lock_for_update()
        draft.is_held = bool(project.current_run_id) and (hold or project.requires_publishing)
        draft.save(update_fields=["version", "is_held"])
        detail = f"{draft.name}, version {draft.version}{', keeping the labels' if keep_labels else ''}"
        activity.log_activity(draft.project, user, "uploaded a file", detail)
    hooks.notify_project_change(draft.project)
    return draft


def discard_draft(draft: Dataset) -> None:
    _delete_draft(draft)
    sources.delete_unused_sources(draft.project)


def _delete_draft(draft: Dataset) -> None:
    if draft.job:
        jobs.cancel_job(draft.job)
    if Dataset.objects.filter(pk=draft.pk, version=None).delete()[0]:
        storage.delete_files(draft.upload_file, draft.records_file)
        storage.delete_directory(diffs.get_diff_directory(draft))


def get_previous_version(dataset: Dataset) -> Dataset | None:
    versions = dataset.project.datasets.filter(side=dataset.side).exclude(version=None).order_by("version")
    return (versions.filter(version__lt=dataset.version) if dataset.version else versions).last()


def _has_same_records(draft: Dataset, previous: Dataset) -> bool:
    """Whether the ids and cells are equal, in any order of the rows."""
    if not _is_ready(draft) or (draft.columns, draft.record_count) != (previous.columns, previous.record_count):
        return False
    scans = (records.scan_records(dataset).select("key", r"^c\d+$").sort("key") for dataset in (draft, previous))
    draft_cells, previous_cells = pl.collect_all(scans)
    return draft_cells.equals(previous_cells)


def _is_ready(draft: Dataset) -> bool:
    return bool(draft.records_file) and not draft.problem and (draft.job is None or draft.job.done)


def _store_upload(project: Project, side: str, file: File, user: User | None) -> Dataset:
    limits.check_file_size(str(file.name), file.size)
    sources.get_or_create_source(project, side)
    for previous_draft in project.datasets.filter(side=side, version=None):
        _delete_draft(previous_draft)
    upload_file = default_storage.save(storage.generate_storage_name(f"{project.directory}/datasets", ".upload"), file)
    return project.datasets.create(
        side=side, name=str(file.name), size=file.size, upload_file=upload_file, created_by=user
    )


def _derive_record_ids(draft: Dataset, table: ParsedTable, id_column: str | None) -> tuple[str, pl.Series, str]:
    """Return the id column, the record ids and an error message. On error the ids are row indices, for the preview."""
    if id_column is None:
        # Labels refer to record ids, so a new version inherits the id column.
        previous = get_previous_version(draft)
        id_column = previous.id_column if previous else column_statistics.infer_id_column(table.frame) or ""
    elif id_column in draft.columns and _has_same_layout(draft, table):
        # Another encoding spells a non-ASCII header differently, so the selected column is identified by its index.
        id_column = table.frame.columns[draft.columns.index(id_column)]
    try:
        record_ids = extract_record_ids(table, id_column or None)
        if len(long_rows := (record_ids.str.len_bytes() > MAX_ID_BYTES).arg_true()):
            raise table.build_error(long_rows[0], f"the id in “{id_column}” is over {MAX_ID_BYTES:,} bytes long.")
        if id_column and table.frame.width == 1:
            raise InputError(f"{draft.name} has one column only, so it cannot be the id. Check the separator.")
    except InputError as error:
        return "", pl.int_range(len(table.frame), eager=True).cast(pl.String), str(error)
    return (table.find_column(id_column) or "") if id_column else "", record_ids, ""


def _has_same_layout(draft: Dataset, table: ParsedTable) -> bool:
    """Whether `table` has the columns of the draft's previous parse, possibly under other names."""
    return table.frame.width == len(draft.columns) and table.options.sheet == draft.read_as["sheet"]


def _describe_unusable_id_columns(table: ParsedTable) -> list[str]:
    """Return a note for each column that looks like the id but has invalid values."""
    notes = []
    for column in column_statistics.find_id_candidates(table.frame):
        try:
            extract_record_ids(table, column)
        except InputError as error:
            notes.append(f"“{column}” cannot be the id column. {error}")
    return notes
