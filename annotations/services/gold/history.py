"""Every vote and ruling on a project's records, except inferred rulings, as one table."""

from typing import Any

import polars as pl

from annotations.models import INFERRED_ORIGINS, Answer, Purpose, Ruling
from annotations.models.answers import RulingQuerySet, VoteQuerySet
from linkage.models import Project
from linkage.services.datasets.pair_keys import get_source_columns

COMMON_COLUMNS = {
    "id_a": ("pair__key_a", str),
    "id_b": ("pair__key_b", str),
    "source_a": ("pair__source_a", str),
    "source_b": ("pair__source_b", str),
    "purpose": ("pair__purpose", int),
    "guideline_version": ("guideline__version", int),
    "time": ("created_at", pl.Datetime(time_zone="UTC")),
}
VOTE_COLUMNS = {
    "user": ("user__username", str),
    "answer": ("answer", str),
    "seconds": ("seconds", float),
    "note": ("note", str),
}
RULING_COLUMNS = {
    "user": ("batch__user__username", str),
    "answer": ("match", bool),
    "kind": ("batch__source", str),
    "note": ("batch__note", str),
}
COLUMN_ORDER = [
    "id_a",
    "id_b",
    "purpose",
    "kind",
    "user",
    "answer",
    "stands",
    "note",
    "guideline_version",
    "seconds",
    "time",
]


def build_answer_history(project: Project) -> pl.DataFrame:
    """Sort by pair and time. The column `stands` is false once an answer is revised, undone or stale."""
    votes = _load_answer_table(project.votes.all(), VOTE_COLUMNS).with_columns(kind=pl.lit("vote"))
    direct_rulings = Ruling.objects.filter(batch__project=project).exclude(batch__source__in=INFERRED_ORIGINS)
    rulings = _load_answer_table(direct_rulings, RULING_COLUMNS).with_columns(
        answer=pl.when("answer")
        .then(pl.lit(Answer.MATCH.value))
        .when(~pl.col("answer"))
        .then(pl.lit(Answer.NON_MATCH.value))
        .otherwise(pl.lit("cannot_tell")),
    )
    return (
        pl.concat([votes, rulings], how="diagonal")
        .sort("source_a", "id_a", "source_b", "id_b", "time", maintain_order=True)
        .select(*COLUMN_ORDER, *get_source_columns(project))
        .with_columns(
            pl.col("purpose").replace_strict(
                {purpose.value: purpose.name.lower() for purpose in Purpose}, return_dtype=pl.String
            ),
            pl.col("note").replace("", None),
            pl.col("seconds").round(1),
            pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        )
    )


def _load_answer_table(answers: VoteQuerySet | RulingQuerySet, extra_columns: dict) -> pl.DataFrame:
    columns: dict[str, Any] = {"id": ("pk", int)} | COMMON_COLUMNS | extra_columns
    record_answers = answers.exclude(pair__purpose=Purpose.NAME)
    rows = record_answers.values_list(*(field for field, _ in columns.values()))
    table = pl.DataFrame(list(rows), {name: dtype for name, (_, dtype) in columns.items()}, orient="row")
    effective_ids = list(record_answers.effective().values_list("pk", flat=True))
    return table.with_columns(stands=pl.col("id").is_in(effective_ids))
