"""Clears, confirms and reopens hits. Each decision is a ruling, so it holds until either record changes."""

from collections.abc import Collection

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction

from annotations.models import RulingOrigin
from annotations.services.review import rulings, staleness
from annotations.services.review.synchronization import synchronize_queue
from annotations.services.screening.hit_lists import load_hits
from annotations.services.screening.settings import require_screening
from annotations.services.screening.statuses import MATCH_BY_STATUS
from linkage.engine.errors import InputError
from linkage.engine.screening.hits import HitStatus
from linkage.models import Run
from linkage.services.runs import outputs

MAX_NOTE_LENGTH = 2000


def decide_hits(run: Run, user: User, fingerprints: Collection[str], status: HitStatus, note: str) -> int:
    """Store all the decisions or none, and return their number."""
    if status == HitStatus.CLEARED and not note.strip():
        raise InputError("Give a reason for clearing a hit.")
    hits = load_hits(run, require_screening(run)).filter(pl.col("fingerprint").is_in(list(fingerprints)))
    if set(hits["fingerprint"]) != set(fingerprints):
        raise InputError("The hit list has changed since you loaded it, so nothing was saved. Load it again.")
    context = synchronize_queue(run.project)
    pairs = outputs.add_record_ids(run, hits.select(outputs.RECORD_INDEX_COLUMNS))
    displayed, current = (staleness.add_current_fingerprints(pairs, data) for data in (run.datasets, context.datasets))
    if not displayed.equals(current):
        raise InputError(
            "A record of this hit differs in the newer data, so nothing was saved. Run the matching first."
        )
    with transaction.atomic():
        labels = pairs.with_columns(match=pl.lit(MATCH_BY_STATUS[status], pl.Boolean))
        match_by_pair_id = rulings.index_labels_by_pair(run.project, labels)
        rulings.create_ruling_batch(context, user, match_by_pair_id, RulingOrigin.ADJUDICATION, note.strip())
    return len(pairs)
