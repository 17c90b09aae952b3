"""Download files. A small one is written in the request, and a large one by a job."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction
from django.template.defaultfilters import truncatechars
from django.utils.text import slugify

from annotations.services.results import decisions, entities, rule_conflicts, tables
from annotations.services.results.entities import CurrentResult
from annotations.services.screening.hit_lists import build_hit_table
from annotations.services.screening.settings import get_screening
from linkage.engine.data.decisions import Decision
from linkage.engine.errors import InputError
from linkage.engine.io.writers import CONTENT_TYPES, TableFormat, write_table
from linkage.engine.io.writers.xlsx import check_row_count
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Download, Project, Run
from linkage.services import activity
from linkage.storage import files as storage

# Up to these sizes, writing the file in the request is faster than starting a job.
MAX_INLINE_ROWS, MAX_INLINE_CANDIDATES = 50_000, 500_000
RETAINED_DOWNLOAD_COUNT = 10


@dataclass(frozen=True)
class DownloadKind:
    title: str
    description: str
    build_table: Callable[[], pl.DataFrame]
    row_count: int | None = None
    """None if it is not known until the table is built."""


def get_download_kinds(result: CurrentResult) -> dict[str, DownloadKind]:
    """Return the available downloads by key."""
    run, kinds = result.run, _get_hit_kinds(result.run)
    for dataset in run.datasets:
        kinds[f"table-{dataset.side}"] = DownloadKind(
            f"{truncatechars(dataset.title, 60)} with entity ids",
            "Your table as you uploaded it, with each record's entity id and the size of that entity added.",
            partial(tables.build_entity_id_table, result, dataset),
            dataset.record_count,
        )
    kinds["crosswalk"] = DownloadKind(
        "Crosswalk",
        "Every record's table (source), id and entity id, for joining your systems to each other.",
        partial(tables.build_crosswalk_table, result),
        run.pair_space.record_count,
    )
    kinds["deduplicated"] = DownloadKind(
        "Deduplicated table",
        "One merged record per entity, by your merge rules and overrides.",
        partial(tables.build_deduplicated_table, result),
        result.snapshot.counts["entities"],
    )
    kinds["deduplicated-sources"] = DownloadKind(
        "Deduplicated table with sources",
        "The same, and beside each value the record that it came from or the person who chose it.",
        partial(tables.build_deduplicated_table, result, with_sources=True),
        result.snapshot.counts["entities"],
    )
    if run.pair_space.source_count == 2:
        kinds["joined"] = DownloadKind(
            "Both tables joined",
            "Matching records side by side. A record without a match has a row with the other side empty.",
            partial(tables.build_joined_table, result),
        )
    for dataset in run.datasets:
        kinds[f"unmatched-{dataset.side}"] = DownloadKind(
            f"Unmatched records of {truncatechars(dataset.title, 60)}"
            if len(run.datasets) > 1
            else "Unmatched records",
            "Records that are alone in their entity, and whether a possible match of theirs still awaits review.",
            partial(tables.build_unmatched_table, result, dataset),
        )
    for dataset in run.datasets:
        kinds[f"candidates-{dataset.side}"] = DownloadKind(
            f"Best candidates for {truncatechars(dataset.title, 60)}",
            "Every record with its best and second-best candidate, their probabilities and the decisions. "
            "Use it to test how your analysis changes with a stricter or looser threshold.",
            partial(tables.build_best_candidate_table, result, dataset),
            dataset.record_count,
        )
    if run.config.get("rules"):
        kinds["rule-conflicts"] = DownloadKind(
            "Rule conflicts",
            "The pairs for which a hard rule does not hold, and what overruled it.",
            partial(rule_conflicts.build_rule_conflict_table, result),
        )
    return kinds | {
        "matches": DownloadKind(
            "Matches",
            "The ids of each matched pair, its probability, and who or what decided it.",
            partial(tables.build_scored_pair_table, result, Decision.MATCHED),
        ),
        "pairs": DownloadKind(
            "Scored pairs",
            "The same for every pair that was compared or labelled: matched, possible or unmatched.",
            partial(tables.build_scored_pair_table, result),
            decisions.count_current_pairs(result),
        ),
        "history": DownloadKind(
            "Entity id history",
            "Every merge, split and move between ids, for updating ids that you have stored elsewhere.",
            partial(tables.build_id_history_table, result),
        ),
    }


def _get_hit_kinds(run: Run) -> dict[str, DownloadKind]:
    if not (screening := get_screening(run)):
        return {}
    return {
        "hits": DownloadKind(
            "Screening hits",
            "Every hit with both records and the reasons, and who cleared or confirmed it, when and why.",
            partial(build_hit_table, run, screening),
        ),
        "new-hits": DownloadKind(
            "New screening hits",
            "The open hits that the previous version of the data did not have.",
            partial(build_hit_table, run, screening, only_new=True),
        ),
    }


def request_download(result: CurrentResult, user: User, kind: str, file_format: str) -> Download:
    """The download is ready when it has no job, or its job is done."""
    project, download_kind = result.project, get_download_kinds(result).get(kind)
    if download_kind is None or file_format not in CONTENT_TYPES:
        raise InputError(f"This project has no such download: “{kind[:40]}” as “{file_format[:40]}”.")
    if file_format == "xlsx":
        check_row_count(download_kind.row_count or 0)
    download = Download(
        project=project,
        kind=kind,
        title=download_kind.title,
        format=file_format,
        file=storage.generate_storage_name(f"{project.directory}/downloads", f".{file_format}"),
    )
    row_count = max(download_kind.row_count or 0, result.run.pair_space.record_count)
    is_inline = row_count <= MAX_INLINE_ROWS and result.run.summary["candidates"] <= MAX_INLINE_CANDIDATES
    if is_inline:
        current_result = entities.refresh_entity_snapshot(project) if result.has_newer_labels else result
        _write_download_file(get_download_kinds(current_result)[kind].build_table(), download)
    with transaction.atomic():
        download.save()
        if not is_inline:
            jobs.enqueue_job_for(download, build_download, project, user=user)
        activity.log_activity(project, user, "asked for a download", f"{download_kind.title} ({file_format.upper()})")
    _delete_old_downloads(project)
    return download


@register_job("download.build")
def build_download(progress: jobs.ProgressCallback, pk: int) -> None:
    download = Download.objects.get(pk=pk)
    progress("Putting the table together", 0.1)
    table = get_download_kinds(entities.refresh_entity_snapshot(download.project))[download.kind].build_table()
    progress(f"Writing {len(table):,} rows", 0.5)
    _write_download_file(table, download)


def get_download_file_name(download: Download) -> str:
    stem = f"{download.project.name[:50]} {download.title}".replace(".", " ")
    return f"{slugify(stem, allow_unicode=True)}.{download.format}"


def _write_download_file(table: pl.DataFrame, download: Download) -> None:
    with storage.write_stored_file(download.file) as target:
        write_table(table, target, cast(TableFormat, download.format))


def _delete_old_downloads(project: Project) -> None:
    for download in project.downloads.select_related("job").order_by("-pk")[RETAINED_DOWNLOAD_COUNT:]:
        if not (download.job and download.job.active):
            download.delete()
            storage.delete_files(download.file)
