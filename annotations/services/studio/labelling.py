"""Queues a gold file's unlabelled pairs for a project's annotators, and reads their labels."""

import polars as pl
from django.db.models import Count, Q, QuerySet

from annotations.models import OPEN_STATUSES, GoldFile, Purpose, QueuedPair, Status
from annotations.services.gold.tables import BOOLEANS_AS_YES_NO
from annotations.services.review import queue as queueing
from annotations.services.studio import items
from linkage.engine.errors import InputError
from linkage.engine.names.config import EntityType
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Project
from linkage.services import activity

MAX_REVIEW_PAIRS = 100_000


def send_pairs_for_review(gold_file: GoldFile, project: Project) -> None:
    """Queue the blank pairs in `project`, which the owner must administer. Repeating it requeues withdrawn pairs."""
    if not 0 < gold_file.result.get("blank", 0) <= MAX_REVIEW_PAIRS:
        raise InputError(f"Annotators can be sent from 1 to {MAX_REVIEW_PAIRS:,} pairs whose MATCH is blank.")
    if gold_file.project_id not in (None, project.pk):
        raise InputError(f"These pairs have already been sent to {gold_file.project}.")
    gold_file.project = project
    gold_file.save(update_fields=["project"])
    activity.log_activity(
        project, gold_file.owner, "sent name pairs for review", f"{gold_file.result['blank']:,} pairs"
    )
    jobs.enqueue_job_for(gold_file, enqueue_blank_pairs, None, user=gold_file.owner, queue=jobs.SHORT)


@register_job("studio.queue_pairs")
def enqueue_blank_pairs(progress: jobs.ProgressCallback, pk: int) -> None:
    gold_file = GoldFile.objects.get(pk=pk)
    progress("Putting the pairs in the queue", 0.3)
    field = EntityType(gold_file.result["entity_type"]).label
    blank = _load_pairs_with_ids(gold_file).filter(pl.col("match").is_null()).select("key", "name1", "name2")
    assert gold_file.project
    queueing.enqueue_name_pairs(gold_file.project, [(key, {field: a}, {field: b}) for key, a, b in blank.iter_rows()])


def withdraw_blank_pairs(gold_file: GoldFile) -> None:
    if gold_file.project:
        queueing.withdraw_pairs(
            gold_file.project,
            list(_get_queued_name_pairs(gold_file).filter(status__in=OPEN_STATUSES).values_list("pk", flat=True)),
        )


def count_pairs_by_status(gold_file: GoldFile) -> dict[str, int]:
    states = {
        "settled": [Status.SETTLED],
        "open": OPEN_STATUSES,
        "disputed": [Status.DISPUTED],
        "stopped": [Status.RETIRED],
    }
    return _get_queued_name_pairs(gold_file).aggregate(
        **{name: Count("pk", filter=Q(status__in=statuses)) for name, statuses in states.items()}
    )


def build_labelled_table(gold_file: GoldFile) -> pl.DataFrame:
    """Return the gold CSV with the file's and the annotators' labels. Unlabelled pairs are omitted."""
    answers = list(_get_queued_name_pairs(gold_file).filter(status=Status.SETTLED).values_list("key_a", "match"))
    labels = pl.DataFrame(answers, {"key": str, "answer": bool}, orient="row")
    pairs = _load_pairs_with_ids(gold_file).join(labels, on="key", how="left", maintain_order="left")
    gold = pairs.select(
        NAME1="name1",
        NAME1_LANG=pl.col("lang1").replace("", None),
        NAME2="name2",
        NAME2_LANG=pl.col("lang2").replace("", None),
        ENTITY_TYPE=pl.lit(gold_file.result["entity_type"]),
        MATCH=pl.coalesce("match", "answer"),
    )
    if not gold["MATCH"].count():
        raise InputError("No pair has an answer yet.")
    return gold.drop_nulls("MATCH").with_columns(BOOLEANS_AS_YES_NO)


def _load_pairs_with_ids(gold_file: GoldFile) -> pl.DataFrame:
    key = pl.lit(f"{gold_file.token.hex}:") + pl.int_range(pl.len()).cast(pl.String)
    return items.scan_item_table(gold_file, "pairs").with_columns(key=key).collect()


def _get_queued_name_pairs(gold_file: GoldFile) -> QuerySet[QueuedPair]:
    name_pairs = QueuedPair.objects.filter(project=gold_file.project_id or 0, purpose=Purpose.NAME)
    return name_pairs.filter(key_a__startswith=f"{gold_file.token.hex}:")
