"""Stores and parses gold files of name pairs. A new file is evaluated immediately."""

from dataclasses import astuple
from io import BytesIO

import polars as pl
from django.contrib.auth.models import User
from django.core.files import File

from annotations.models import GoldFile, MatchConfiguration
from annotations.services.studio import configurations, evaluations, items
from linkage.engine.io.writers import write_table
from linkage.engine.names.gold import GoldError, read_gold
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job

MAX_STORED_ERRORS = 500


def create_gold_file(user: User, file: File, configuration: MatchConfiguration | None = None) -> GoldFile:
    gold_file = GoldFile(owner=user, name=str(file.name)[:255])
    items.save_item_upload(gold_file, file)
    selected = configuration or configurations.build_default_configuration(user)
    return jobs.enqueue_job_for(
        gold_file, parse_gold_file, None, user=user, queue=jobs.SHORT, name=selected.name, settings=selected.settings
    )


def create_gold_file_from_table(user: User, name: str, table: pl.DataFrame) -> GoldFile:
    content = BytesIO()
    write_table(table, content, "csv")
    return create_gold_file(user, File(content, name))


@register_job("studio.read_gold_file")
def parse_gold_file(progress: jobs.ProgressCallback, pk: int, name: str, settings: dict) -> None:
    gold_file = GoldFile.objects.get(pk=pk)
    progress("Reading the file", 0.2)
    try:
        gold = read_gold(items.get_item_upload_path(gold_file), gold_file.name, allow_blank=True)
    except GoldError as error:
        row_errors = [astuple(row_error) for row_error in error.row_errors[:MAX_STORED_ERRORS]]
        items.save_item_result(gold_file, {"problems": row_errors, "problem_count": len(error.row_errors)})
        return
    match = gold.pairs["match"]
    result = {
        "entity_type": gold.entity_type,
        "pairs": len(match),
        "labelled": match.count(),
        "matches": match.sum(),
        "blank": match.null_count(),
        "notices": gold.notices,
    }
    items.save_item_result(gold_file, result, pairs=gold.pairs, rows=gold.rows)
    if match.count() and not gold_file.evaluations.exists():
        evaluations.start_name_evaluation(gold_file, MatchConfiguration(name=name, settings=settings))
