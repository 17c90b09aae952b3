"""Imports labels, from a file after a preview of its conflicts, or through the API. Every import can be undone."""

from enum import StrEnum
from pathlib import Path

import polars as pl
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from annotations.models import LabelImport, Purpose, RulingBatch, RulingOrigin
from annotations.services.db.throttling import throttle_batches
from annotations.services.labels.queries import load_gold_labels, load_undecided_pairs
from annotations.services.review import rulings
from annotations.services.review.synchronization import synchronize_queue
from linkage.engine.errors import InputError
from linkage.engine.io.readers import read_table
from linkage.engine.io.readers.id_pairs import MATCH_VALUES, extract_id_pairs, get_pair_columns
from linkage.engine.io.writers import write_csv
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Dataset, PairKey, Project
from linkage.services.activity import log_activity
from linkage.services.datasets import blocklist, pair_keys
from linkage.services.runs.outputs import RECORD_ID_COLUMNS
from linkage.storage import files as storage

# A column that identifies each other export of a gold set.
OTHER_GOLD_EXPORTS = {"NAME1": "Name pairs", "guideline_version": "Votes and rulings"}
MAX_IMPORTED_LABELS = 1_000_000
# Each batch is one transaction, which on SQLite blocks all votes.
IMPORT_BATCH_SIZE = 500


class ImportCategory(StrEnum):
    """How a pair in the file relates to the project. The values are stored, in the column `outcome`."""

    NEW = "new"
    SAME = "same"
    CONFLICT = "conflict"
    CONTRADICTORY = "contradictory"
    UNKNOWN = "unknown"


def read_label_file(path: Path, file_name: str) -> pl.DataFrame:
    """Return the pair key, match and held_out. The sources and held_out are optional; gold set downloads have them."""
    sheet = read_table(path, file_name, expected=get_pair_columns(labelled=True))
    for marker_column, export_name in OTHER_GOLD_EXPORTS.items():
        if sheet.find_column(marker_column) and not (sheet.find_column("id_a") and sheet.find_column("match")):
            raise InputError(
                f"{file_name} looks like a gold set's “{export_name}”, which cannot be imported as labels. "
                "Import that gold set's “Labelled pairs” (gold-NUMBER-pairs) instead."
            )
    labels = extract_id_pairs(sheet, labelled=True, with_sources=True)
    if labels.is_empty():
        raise InputError(f"{file_name} has no labels: no row has Y or N under match.")
    if len(labels) > MAX_IMPORTED_LABELS:
        raise InputError(f"{file_name} has more than {MAX_IMPORTED_LABELS:,} labels. Split it.")
    column = sheet.find_column("held_out")
    is_held_out = pl.col(column).str.to_lowercase().replace_strict(MATCH_VALUES, default=False) if column else False
    answered_rows = sheet.frame.drop_nulls(sheet.find_column("match"))
    held_out = answered_rows.with_columns(held_out=is_held_out)["held_out"]
    return labels.rename({"id_a": "key_a", "id_b": "key_b"}).with_columns(held_out)


def categorize_imported_labels(project: Project, labels: pl.DataFrame) -> pl.DataFrame:
    """Return each pair once, with its category as `outcome` and the project's answer as match_now and held_out_now.

    For the ruling “cannot tell”, only match_now is null. For a pair without an answer, both are.
    """
    datasets = _require_datasets(project)
    unique_labels = (
        pair_keys.locate_pairs(project, datasets, labels)
        .group_by(RECORD_ID_COLUMNS, maintain_order=True)
        .agg(
            pl.col("match", "is_known").first(),
            pl.col("held_out").any(),
            is_contradictory=pl.col("match").n_unique() > 1,
        )
    )
    is_valid_pair = pl.col("is_known") & ~pair_keys.IS_SELF_PAIR
    first_matching_category = pl.coalesce(
        pl.when(condition).then(pl.lit(category.value))
        for category, condition in (
            (ImportCategory.UNKNOWN, ~is_valid_pair),
            (ImportCategory.CONTRADICTORY, pl.col("is_contradictory")),
            (ImportCategory.NEW, pl.col("held_out_now").is_null()),
            (ImportCategory.SAME, pl.col("match") == pl.col("match_now")),
            (ImportCategory.CONFLICT, pl.lit(True)),
        )
    )
    answers = pl.concat([load_gold_labels(project), load_undecided_pairs(project)], how="diagonal")
    answers = answers.unique(RECORD_ID_COLUMNS, keep="first")
    return (
        unique_labels.join(answers, RECORD_ID_COLUMNS, "left", suffix="_now", maintain_order="left")
        .with_columns(outcome=first_matching_category)
        .drop("is_contradictory", "is_known")
    )


def _require_datasets(project: Project) -> list[Dataset]:
    datasets = project.get_review_datasets()
    if not datasets:
        raise InputError("Upload the data first: labels are checked against its ids.")
    return datasets


def upload_label_file(project: Project, user: User, file: File, held_out: bool = False) -> LabelImport:
    label_import = LabelImport(project=project, name=str(file.name), held_out=held_out, created_by=user)
    default_storage.save(f"{label_import.directory}/upload", file)
    label_import.save()
    return jobs.enqueue_job_for(label_import, preview_label_import, project, user=user, queue=jobs.SHORT)


@register_job("label_import.read")
def preview_label_import(progress: jobs.ProgressCallback, pk: int) -> None:
    label_import = LabelImport.objects.get(pk=pk)
    progress("Reading the labels", 0.2)
    upload_name = f"{label_import.directory}/upload"
    labels = read_label_file(storage.get_storage_path(upload_name), label_import.name)
    labels = labels.with_columns(pl.col("held_out") | label_import.held_out)
    preview = categorize_imported_labels(label_import.project, labels)
    unknown_pairs = preview.filter(outcome=ImportCategory.UNKNOWN.value)
    is_left_erased, is_right_erased = (
        blocklist.mark_erased_ids(label_import.project, unknown_pairs[name]) for name in ("key_a", "key_b")
    )
    if len(erased_pairs := unknown_pairs.filter(is_left_erased | is_right_erased)):
        preview = preview.join(erased_pairs, on=RECORD_ID_COLUMNS, how="anti", maintain_order="left")
        with storage.write_stored_file(upload_name) as target:
            write_label_file(preview, target)
    storage.write_frame(f"{label_import.directory}/pairs.parquet", preview)
    label_import.counts = count_categories(preview)
    label_import.save(update_fields=["counts"])


def count_categories(pairs: pl.DataFrame) -> dict[str, int]:
    return {category.value: int((pairs["outcome"] == category.value).sum()) for category in ImportCategory}


def write_label_file(pairs: pl.DataFrame, target: Path) -> None:
    """Write rows of `categorize_imported_labels` as a file that gives the same rows. It replaces an upload."""
    contradictions = pairs.filter(outcome=ImportCategory.CONTRADICTORY.value).with_columns(~pl.col("match"))
    labels = pl.concat([pairs, contradictions]).select(*RECORD_ID_COLUMNS, "match", "held_out")
    answers = pl.col(pl.Boolean).replace_strict({True: "Y", False: "N"}, return_dtype=pl.String)
    write_csv(labels.rename({"key_a": "id_a", "key_b": "id_b"}).with_columns(answers), target)


def scan_import_pairs(label_import: LabelImport) -> pl.LazyFrame:
    """Return the result of `categorize_imported_labels` at the time of the preview."""
    return pair_keys.scan_pair_file(label_import.project, f"{label_import.directory}/pairs.parquet")


@transaction.atomic
def apply_label_import(label_import: LabelImport, user: User, overwrite_conflicts: bool = False) -> LabelImport:
    """Store the new labels and, with `overwrite_conflicts`, those that the preview listed as conflicts."""
    label_import = LabelImport.objects.select_for_update().get(pk=label_import.pk)
    if not label_import.counts or label_import.applied_at or (label_import.job and label_import.job.active):
        raise InputError(f"{label_import} is not waiting to be imported.")
    log_activity(label_import.project, user, "imported labels", label_import.name)
    return jobs.enqueue_job_for(
        label_import,
        store_imported_labels,
        label_import.project,
        user=user,
        user_id=user.pk,
        overwrite_conflicts=overwrite_conflicts,
    )


@register_job("label_import.apply")
def store_imported_labels(progress: jobs.ProgressCallback, pk: int, user_id: int, overwrite_conflicts: bool) -> None:
    label_import, user = LabelImport.objects.get(pk=pk), User.objects.get(pk=user_id)
    project, stored_count = label_import.project, 0
    context = synchronize_queue(project)
    pending_labels = _select_pending_labels(label_import, overwrite_conflicts)
    for batch in throttle_batches(pending_labels.iter_slices(IMPORT_BATCH_SIZE)):
        progress("Storing the labels", stored_count / len(pending_labels))
        matches = _index_pending_labels(project, batch)
        with transaction.atomic():
            label_import.batches.add(
                rulings.create_ruling_batch(context, user, matches, RulingOrigin.IMPORT, label_import.name)
            )
        stored_count += len(batch)
    LabelImport.objects.filter(pk=pk).update(applied_at=timezone.now(), overruled=overwrite_conflicts)


def _select_pending_labels(label_import: LabelImport, overwrite_conflicts: bool) -> pl.DataFrame:
    """Return the accepted labels whose category is still that of the preview.

    A label that was settled after the preview is therefore not overwritten, and a retried job resumes.
    """
    preview = scan_import_pairs(label_import).collect()
    categories = [ImportCategory.NEW, ImportCategory.CONFLICT] if overwrite_conflicts else [ImportCategory.NEW]
    return pl.concat(
        categorize_imported_labels(label_import.project, preview.filter(outcome=category.value)).filter(
            outcome=category.value
        )
        for category in categories
    )


def _index_pending_labels(project: Project, labels: pl.DataFrame) -> dict[int, bool | None]:
    """Return the rulings for rows of `categorize_imported_labels`, by pair id.

    A label is held out if either the file or the project holds it out. If it replaces a review label, that label is
    ruled “cannot tell”, so that neither is used for training.
    """
    is_held_out = pl.any_horizontal("held_out", pl.col("held_out_now").fill_null(False))
    replaced_review_labels = labels.filter(pl.col("match_now").is_not_null(), held_out=True, held_out_now=False)
    return (
        rulings.index_labels_by_pair(project, labels.filter(~is_held_out), Purpose.REVIEW)
        | rulings.index_labels_by_pair(project, labels.filter(is_held_out), Purpose.AUDIT)
        | dict.fromkeys(rulings.index_labels_by_pair(project, replaced_review_labels, Purpose.REVIEW))
    )


def undo_label_import(label_import: LabelImport, user: User) -> LabelImport:
    """Revert every pair. The file can then be applied again."""
    if label_import.job:
        jobs.cancel_job(label_import.job)
    log_activity(label_import.project, user, "undid an import of labels", label_import.name)
    return jobs.enqueue_job_for(label_import, revert_imported_labels, label_import.project, user=user, user_id=user.pk)


@register_job("label_import.undo")
def revert_imported_labels(progress: jobs.ProgressCallback, pk: int, user_id: int) -> None:
    label_import, user = LabelImport.objects.get(pk=pk), User.objects.get(pk=user_id)
    batches = label_import.batches.filter(undone_at=None)
    for index, batch in enumerate(batches):
        progress("Undoing the labels", index / len(batches))
        rulings.undo_rulings(batch, user)
    preview_label_import(progress, pk)
    LabelImport.objects.filter(pk=pk).update(applied_at=None)


def has_effective_labels(label_import: LabelImport) -> bool:
    return label_import.batches.filter(undone_at=None).exists()


def discard_label_import(label_import: LabelImport) -> None:
    if has_effective_labels(label_import):
        raise InputError(f"Labels from {label_import} are in force. Undo the import first.")
    if label_import.job:
        jobs.cancel_job(label_import.job)
    label_import.delete()
    storage.delete_directory(label_import.directory)


@transaction.atomic
def import_api_labels(project: Project, user: User, labels: pl.DataFrame) -> RulingBatch:
    """Store `labels`, which are input for `locate_pairs` with `match`, as one batch of rulings, without a preview."""
    datasets = _require_datasets(project)
    labels = pair_keys.locate_pairs(project, datasets, labels)
    if len(unknown_pairs := labels.filter(~pl.col("is_known")).select(RECORD_ID_COLUMNS)):
        pair = PairKey(*unknown_pairs.row(0))
        reason = pair_keys.describe_unknown_pair(datasets, pair)
        raise InputError(f"The current data has no pair of records {pair.key_a} and {pair.key_b}: {reason}.")
    batch = rulings.record_rulings(project, user, labels, RulingOrigin.IMPORT, "Through the API")
    batch.is_from_api = True
    batch.save(update_fields=["is_from_api"])
    log_activity(project, user, "imported labels", f"{batch.rulings.count():,} through the API, as batch {batch.pk}")
    return batch


def undo_api_labels(batch: RulingBatch, user: User) -> None:
    rulings.undo_rulings(batch, user)
    log_activity(batch.project, user, "undid an import of labels", f"batch {batch.pk}, through the API")
