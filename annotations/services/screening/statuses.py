"""The status of a hit is its pair's label: a match is confirmed, and a non-match is cleared."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

import polars as pl

from annotations.models import INFERRED_ORIGINS, Answer, Purpose, Ruling
from annotations.services.labels.queries import IS_INFERRED, load_labels
from annotations.services.review.synchronization import synchronize_queue
from linkage.engine.screening.hits import HitStatus
from linkage.models import Project, Run
from linkage.services.runs import label_overlay
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS

MATCH_BY_STATUS = {HitStatus.CONFIRMED: True, HitStatus.CLEARED: False, HitStatus.OPEN: None}
_AUTHOR_SCHEMA = pl.Schema(
    {"pair": pl.Int64(), "decided_by": pl.String(), "decided_at": pl.Datetime("us", "UTC"), "note": pl.String()}
)


def load_pair_statuses(run: Run) -> pl.DataFrame:
    """Return left, right, status, decided_by, decided_at, note and stale_status (from before a record changed).

    A label that no person gave for that pair, such as an implied one, decides no hit.
    """
    synchronize_queue(run.project)
    labels = label_overlay.add_record_indices(run, load_labels(run.project).filter(~IS_INFERRED))
    status = pl.when("match").then(pl.lit(HitStatus.CONFIRMED.value)).otherwise(pl.lit(HitStatus.CLEARED.value))
    authors = _load_authors(run.project, set(labels.filter(stale=False)["pair"]))
    return labels.join(authors, on="pair", how="left").select(
        *RECORD_INDEX_COLUMNS,
        *_AUTHOR_SCHEMA.names()[1:],
        status=pl.when(~pl.col("stale")).then(status),
        stale_status=pl.when("stale").then(status),
    )


def _load_authors(project: Project, pair_ids: Collection[int]) -> pl.DataFrame:
    """The last ruling accounts for a label, or else the votes that agree with it."""
    answers_by_pair: dict[int, list[tuple[str, datetime, str]]] = defaultdict(list)
    votes = project.votes.effective().filter(pair__purpose=Purpose.REVIEW, pair__match__isnull=False).order_by("pk")
    for pair_id, answer, is_match, username, created_at, note in votes.values_list(
        "pair", "answer", "pair__match", "user__username", "created_at", "note"
    ):
        if answer == (Answer.MATCH if is_match else Answer.NON_MATCH):
            answers_by_pair[pair_id].append((username, created_at, note))
    rulings = Ruling.objects.filter(batch__project=project).effective().exclude(batch__source__in=INFERRED_ORIGINS)
    for pair_id, username, created_at, note in rulings.values_list(
        "pair", "batch__user__username", "created_at", "batch__note"
    ):
        answers_by_pair[pair_id] = [(username, created_at, note)]
    rows = []
    for pair_id, answers in answers_by_pair.items():
        usernames, times, notes = zip(*answers, strict=True)
        if pair_id in pair_ids:
            rows.append((pair_id, ", ".join(usernames), max(times), "; ".join(filter(None, notes)) or None))
    return pl.DataFrame(rows, _AUTHOR_SCHEMA, orient="row")
