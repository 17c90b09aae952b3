"""All raw SQL of the review queue: the statements of the vote path, and bulk writes.

The aliases are `p` for a queued pair, `v` for a vote, `r` for a ruling, `l` for a lease and `m` for a membership.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from annotations.models import (
    Answer,
    CalibrationRound,
    Guideline,
    Lease,
    Purpose,
    QueuedPair,
    RequestedBy,
    ReviewSettings,
    Ruling,
    RulingOrigin,
    SampledPair,
    Status,
    Vote,
)
from annotations.models.answers import IS_EFFECTIVE_RULING_SQL, IS_EFFECTIVE_VOTE_SQL
from annotations.services.db.raw_sql import (
    delete_rows,
    fetch_first_object,
    fetch_objects,
    fetch_rows,
    format_integer_list,
    insert_rows,
)
from linkage.models import Job, PairKey, Run

type RecordKeys = Iterable[tuple[str, str]]
"""The source key and the id of each of some records."""

# Counting takes time in every vote, so a user's count of waiting pairs stops here.
MAX_COUNTED_PAIRS = 1000
# Counting this many waiting pairs is too slow for a page.
MIN_WAITING_TO_CACHE = 100_000
WAITING_CACHE_SECONDS = 60
# The purposes that count as work to do: all but control pairs.
WORK_PURPOSES = (Purpose.REVIEW, Purpose.AUDIT, Purpose.NAME)

_PAIR_VOTE_FIELDS = ("pair_id", "answer", "values", "fingerprint", "replaces_id", "token")
_IS_EFFECTIVE_VOTE = IS_EFFECTIVE_VOTE_SQL.format(
    id="v.id", answer="v.answer", fingerprint="v.fingerprint", pair__fingerprint="p.fingerprint"
)
_IS_EFFECTIVE_RULING = IS_EFFECTIVE_RULING_SQL.format(
    fingerprint="r.fingerprint", pair__fingerprint="p.fingerprint", batch__undone_at="batch.undone_at"
)
_VOTES_WITH_PAIRS = "annotations_vote v JOIN annotations_queuedpair p ON p.id = v.pair_id"
_RULINGS_WITH_BATCHES = "annotations_ruling r JOIN annotations_rulingbatch batch ON batch.id = r.batch_id"
_PAIR_RULINGS = f"{_RULINGS_WITH_BATCHES} WHERE r.pair_id = p.id AND {_IS_EFFECTIVE_RULING}"
_IS_IMPLIED = f"batch.source = '{RulingOrigin.IMPLIED}'"
# PostgreSQL would make NOT EXISTS a join, and may then scan all votes.
_IS_UNANSWERED = f"""(SELECT 1 FROM annotations_vote v
    WHERE v.pair_id = p.id AND v.user_id = %(user)s AND {_IS_EFFECTIVE_VOTE} LIMIT 1) IS NULL"""
_IS_OPEN_TO_USER = f"p.status <= {Status.WAITING:d} AND {_IS_UNANSWERED}"
_LEASES_OF_OTHERS = "annotations_lease l WHERE l.expires_at > %(now)s AND l.user_id <> %(user)s"
_HAS_FREE_SLOT = f"p.votes_counted + (SELECT COUNT(*) FROM {_LEASES_OF_OTHERS} AND l.pair_id = p.id) < %(slots)s"
_AVAILABLE_COLUMNS = "p.id, p.purpose, p.status, p.source_a, p.key_a, p.source_b, p.key_b"
_WORK_PAIRS = f"""annotations_queuedpair p
    WHERE p.project_id = m.project_id AND p.purpose IN {format_integer_list(WORK_PURPOSES)}"""
# The vote is not locked (see `votes.get_vote_lock_reason`), and withdrawing it would leave its pair with a free slot.
_CAN_BE_UNDONE = f"""NOT EXISTS (SELECT 1 FROM {_PAIR_RULINGS} AND NOT {_IS_IMPLIED})
    AND NOT EXISTS (
        SELECT 1 FROM annotations_calibrationround c WHERE c.id = p.calibration_id AND v.created_at <= c.closed_at)
    AND NOT (p.complete AND (v.answer = '{Answer.SKIP}' OR p.votes_counted > (
        SELECT votes_per_pair FROM annotations_reviewsettings s WHERE s.project_id = p.project_id)))"""


class AvailablePair(NamedTuple):
    pair_id: int
    purpose: int
    status: int
    source_a: str
    key_a: str
    source_b: str
    key_b: str


class PairEvidence(NamedTuple):
    """A review pair with the origin of its label."""

    pair_id: int
    source_a: str
    key_a: str
    source_b: str
    key_b: str
    status: int
    match: bool | None
    asked_by: int
    implied_match: bool | None
    ruling_origin: str | None
    """That of the last effective ruling that is not implied."""


class Workload(NamedTuple):
    project_id: int
    vote_count: int
    remaining_count: int
    """Includes at most `MAX_COUNTED_PAIRS` waiting pairs."""
    last_undoable_vote_id: int | None
    last_guideline_id: int | None


def get_review_settings(project_id: int) -> ReviewSettings | None:
    return fetch_first_object(ReviewSettings, f"project_id = {project_id:d}")


def get_active_roles(project_id: int) -> dict[int, str]:
    """Return the role of each member with an active account, by user id."""
    query = """SELECT user_id, role FROM linkage_membership JOIN auth_user ON auth_user.id = user_id
        WHERE project_id = %(project)s AND is_active"""
    return dict(fetch_rows(query, project=project_id))


def get_run_dataset_ids(run_id: int) -> set[int]:
    rows = fetch_rows("SELECT dataset_id FROM linkage_run_input_datasets WHERE run_id = %(run)s", run=run_id)
    return {dataset_id for (dataset_id,) in rows}


def get_latest_run(project_id: int) -> tuple[Run, bool]:
    """Return the latest run that is not an experiment, and whether its job is active."""
    condition = f"project_id = {project_id:d} AND purpose <> '{Run.Purpose.EXPERIMENT}' ORDER BY id DESC LIMIT 1"
    (run,) = fetch_objects(Run, condition)
    statuses = fetch_rows("SELECT status FROM linkage_job WHERE id = %(job)s", job=run.job_id)
    return run, any(status in Job.ACTIVE for (status,) in statuses)


def get_open_round(project_id: int) -> CalibrationRound | None:
    return fetch_first_object(CalibrationRound, f"project_id = {project_id:d} AND closed_at IS NULL")


def get_latest_guideline(project_id: int) -> Guideline | None:
    return fetch_first_object(Guideline, f"project_id = {project_id:d} ORDER BY version DESC")


def get_lease(project_id: int, user_id: int) -> Lease | None:
    """Return the user's lease, which may have expired, with `pair` and `pairs` loaded."""
    is_own = f"project_id = {project_id:d} AND user_id = {user_id:d}"
    if (lease := fetch_first_object(Lease, f"{is_own} ORDER BY pair_index")) is None:
        return None
    # Two concurrent requests can leave rows of a replaced lease behind, or release this one in between.
    query = f"SELECT pair_id FROM annotations_lease WHERE {is_own} AND token = %(token)s ORDER BY pair_index"
    pair_ids = [pair_id for (pair_id,) in fetch_rows(query, token=lease.token.hex)]
    pairs = {pair.pk: pair for pair in fetch_objects(QueuedPair, f"id IN {format_integer_list(pair_ids)}")}
    lease.pairs = [pairs[pair_id] for pair_id in pair_ids]
    if not lease.pairs:
        return None
    lease.pair = lease.pairs[0]
    return lease


def save_lease(lease: Lease) -> None:
    """Store a row for each of `lease.pairs`, in place of the user's rows with the same `pair_index`."""
    names = ["token", "data_version", "started_at", "expires_at", "revealed", "found_rows"]
    assignments = ", ".join(f"{name} = excluded.{name}" for name in ("pair_id", *names))
    lease.pk, *_ = insert_rows(
        Lease,
        {name: getattr(lease, name) for name in ("project_id", "user_id", *names)},
        {"pair_id": [pair.pk for pair in lease.pairs], "pair_index": range(len(lease.pairs))},
        f"ON CONFLICT (project_id, user_id, pair_index) DO UPDATE SET {assignments}",
    )


def release_lease(lease: Lease) -> bool:
    """Delete `lease`. Return False if another request has already used or replaced it."""
    condition = f"project_id = {lease.project_id:d} AND user_id = {lease.user_id:d} AND token = %(token)s"
    return delete_rows(Lease, condition, token=lease.token.hex) > 0


def lock_pairs(pair_ids: Iterable[int]) -> list[QueuedPair]:
    """Load and lock pairs, as required before adding a vote or ruling. Locking in id order prevents deadlocks."""
    return fetch_objects(QueuedPair, _format_lock_condition(pair_ids))


def lock_queue_states(pair_ids: Iterable[int]) -> list[tuple[int, ...]]:
    """Like `lock_pairs`, but return only id, status, asked_by and position."""
    columns = "id, status, asked_by, position"
    return fetch_rows(f"SELECT {columns} FROM annotations_queuedpair WHERE {_format_lock_condition(pair_ids)}")


def _format_lock_condition(pair_ids: Iterable[int]) -> str:
    # On SQLite, a transaction locks the whole database from its start.
    lock_clause = "FOR UPDATE" if connection.features.has_select_for_update else ""
    return f"id IN {format_integer_list(pair_ids)} ORDER BY id {lock_clause}"


def get_last_votes(pairs: Sequence[QueuedPair], user_id: int) -> dict[int, Vote]:
    """Return the vote that the user's next vote on each pair must replace, by pair id. It may be a withdrawal."""
    fingerprints = {pair.pk: pair.fingerprint for pair in pairs}
    votes = fetch_objects(Vote, f"pair_id IN {format_integer_list(fingerprints)} AND user_id = {user_id:d} ORDER BY id")
    return {vote.pair_id: vote for vote in votes if vote.fingerprint == fingerprints[vote.pair_id]}


def insert_votes(votes: Sequence[Vote]) -> None:
    """Store the votes of one answer, and set their ids. They differ only in `_PAIR_VOTE_FIELDS`."""
    created_at = timezone.now()
    names = ["project_id", "user_id", "guideline_id", "task_token", "note", "seconds"]
    vote_ids = insert_rows(
        Vote,
        {name: getattr(votes[0], name) for name in names} | {"created_at": created_at},
        {name: [getattr(vote, name) for vote in votes] for name in _PAIR_VOTE_FIELDS},
    )
    for vote, vote_id in zip(votes, sorted(vote_ids), strict=True):
        vote.pk, vote.created_at, vote._state.adding = vote_id, created_at, False


def update_pair_states(pair_ids: Iterable[int], state: Mapping[str, Any]) -> None:
    assignments = ", ".join(f'"{name}" = %({name})s' for name in state)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE annotations_queuedpair SET {assignments} WHERE id IN {format_integer_list(pair_ids)}", state
        )


def update_requested_by(pair_ids: Iterable[int], requested_by: RequestedBy) -> list[int]:
    """Update locked pairs, with the status of the unanswered ones. Return the ids of the others."""
    query = f"""UPDATE annotations_queuedpair SET asked_by = {requested_by:d},
            status = CASE WHEN fingerprint = '' THEN {_get_unanswered_status(requested_by):d} ELSE status END
        WHERE id IN {format_integer_list(pair_ids)} RETURNING id, fingerprint"""
    return [pair_id for pair_id, fingerprint in fetch_rows(query) if fingerprint]


def load_effective_answers(pair_ids: Iterable[int]) -> defaultdict[int, dict[int, str]]:
    """Return the answer of each effective vote, by pair id and user id."""
    query = f"""SELECT p.id, v.user_id, v.answer FROM {_VOTES_WITH_PAIRS}
        WHERE p.id IN {format_integer_list(pair_ids)} AND {_IS_EFFECTIVE_VOTE}"""
    answers = defaultdict[int, dict[int, str]](dict)
    for pair_id, user_id, answer in fetch_rows(query):
        answers[pair_id][user_id] = answer
    return answers


def load_effective_rulings(pair_ids: Iterable[int]) -> defaultdict[int, list[bool | None]]:
    """Return `match` of each effective ruling, by pair id, in the order of `Ruling.objects.effective()`."""
    query = f"""SELECT p.id, r.match FROM {_RULINGS_WITH_BATCHES} JOIN annotations_queuedpair p ON p.id = r.pair_id
        WHERE p.id IN {format_integer_list(pair_ids)} AND {_IS_EFFECTIVE_RULING} ORDER BY batch.id, r.id"""
    rulings = defaultdict[int, list[bool | None]](list)
    for pair_id, match in fetch_rows(query):
        rulings[pair_id].append(match)
    return rulings


def find_available_pairs(
    project_id: int, user_id: int, purposes: Iterable[Purpose], slot_count: int, limit: int
) -> list[AvailablePair]:
    """Return up to `limit` pairs per purpose that have a free vote slot and no vote by the user, in queue order.

    Each subquery scans a short range of the index `queue_order`.
    """
    subqueries = [
        f"""SELECT * FROM (
            SELECT {_AVAILABLE_COLUMNS}, p.position FROM annotations_queuedpair p
            WHERE p.project_id = %(project)s AND p.purpose = {purpose:d} AND {_IS_OPEN_TO_USER}
            {"" if purpose == Purpose.KNOWN else f"AND {_HAS_FREE_SLOT}"}
            ORDER BY p.status, p.position LIMIT {limit:d}
        ) available"""
        for purpose in purposes
    ]
    query = f"{' UNION ALL '.join(subqueries)} ORDER BY status, position, id"
    return [AvailablePair(*row[:-1]) for row in fetch_rows(query, project=project_id, user=user_id, slots=slot_count)]


def find_waiting_pairs(project_id: int, user_id: int, slot_count: int, limit: int) -> list[AvailablePair]:
    """Return the first `limit` review pairs that have no answer and a free vote slot, in queue order."""
    query = f"""SELECT {_AVAILABLE_COLUMNS} FROM annotations_queuedpair p
        WHERE p.project_id = %(project)s AND p.purpose = {Purpose.REVIEW:d} AND p.status = {Status.WAITING:d}
        AND {_HAS_FREE_SLOT} ORDER BY p.position LIMIT {limit:d}"""
    return [AvailablePair(*row) for row in fetch_rows(query, project=project_id, user=user_id, slots=slot_count)]


def find_unanswered_round_pairs(round_id: int, user_id: int) -> list[AvailablePair]:
    query = f"""SELECT {_AVAILABLE_COLUMNS} FROM annotations_queuedpair p
        WHERE p.calibration_id = %(round)s AND {_IS_OPEN_TO_USER} ORDER BY p.id"""
    return [AvailablePair(*row) for row in fetch_rows(query, round=round_id, user=user_id)]


def find_adjacent_pairs(
    project_id: int, user_id: int, record_keys: RecordKeys, slot_count: int, limit: int
) -> list[AvailablePair]:
    """Return the review pairs of `record_keys` that are available to the user, up to `limit` per subquery, by id."""
    # The addition keeps the database from scanning the open pairs through `queue_order`.
    condition = f"p.status + 0 <= {Status.WAITING:d} AND {_IS_UNANSWERED} AND {_HAS_FREE_SLOT} LIMIT {limit:d}"
    parameters = {"project": project_id, "user": user_id, "slots": slot_count}
    return sorted(
        AvailablePair(*row) for row in _select_by_record(_AVAILABLE_COLUMNS, condition, record_keys, **parameters)
    )


def find_previous_task(project_id: int, user_id: int, pair_id: int) -> list[AvailablePair]:
    """Return the pairs open to the user that others have answered or leased together with `pair_id`, by id."""
    query = f"""SELECT {_AVAILABLE_COLUMNS} FROM (
            SELECT sibling.pair_id FROM annotations_vote v JOIN annotations_vote sibling
                ON sibling.task_token = v.task_token AND sibling.task_token IS NOT NULL
            WHERE v.id = (SELECT MAX(id) FROM annotations_vote WHERE pair_id = %(pair)s)
            UNION SELECT sibling.pair_id FROM annotations_lease l JOIN annotations_lease sibling
                ON sibling.user_id = l.user_id AND sibling.token = l.token
            WHERE l.pair_id = %(pair)s AND l.expires_at > %(now)s
        ) task CROSS JOIN annotations_queuedpair p
        WHERE p.id = task.pair_id AND p.project_id = %(project)s AND {_IS_OPEN_TO_USER} ORDER BY p.id"""
    return [AvailablePair(*row) for row in fetch_rows(query, project=project_id, user=user_id, pair=pair_id)]


def find_pair_evidence(project_id: int, record_keys: RecordKeys, *, matches_only: bool) -> list[PairEvidence]:
    """Return the review pairs of `record_keys`, except retired ones."""
    # Most pairs have no answer, which spares them both subqueries.
    columns = f"""p.id, p.source_a, p.key_a, p.source_b, p.key_b, p.status, p.match, p.asked_by,
        CASE WHEN p.fingerprint <> '' THEN (
            SELECT r.match FROM {_PAIR_RULINGS} AND {_IS_IMPLIED} LIMIT 1) END AS implied_match,
        CASE WHEN p.fingerprint <> '' THEN (
            SELECT batch.source FROM {_PAIR_RULINGS} AND NOT {_IS_IMPLIED} ORDER BY batch.id DESC LIMIT 1
        ) END AS origin"""
    condition = "p.match" if matches_only else f"p.status <> {Status.RETIRED:d}"
    return [PairEvidence(*row) for row in _select_by_record(columns, condition, record_keys, project=project_id)]


def count_leased_slots(pair_ids: Iterable[int], user_id: int) -> Counter[int]:
    """Count the active leases other than that of `user_id`, by pair id."""
    query = f"SELECT l.pair_id FROM {_LEASES_OF_OTHERS} AND l.pair_id IN {format_integer_list(pair_ids)}"
    return Counter(pair_id for (pair_id,) in fetch_rows(query, user=user_id))


def count_pairs_leased_to_others(project_id: int, user_id: int) -> int:
    """Count the open pairs that the user has not answered and on which another user has an active lease."""
    query = f"""SELECT COUNT(*) FROM annotations_queuedpair p
        WHERE p.purpose <> {Purpose.KNOWN:d} AND {_IS_OPEN_TO_USER}
        AND p.id IN (SELECT l.pair_id FROM {_LEASES_OF_OTHERS} AND l.project_id = %(project)s)"""
    return fetch_rows(query, project=project_id, user=user_id)[0][0]


def has_unfinished_pairs(project_id: int) -> bool:
    query = f"""SELECT 1 FROM annotations_queuedpair WHERE project_id = %(project)s AND purpose = {Purpose.REVIEW:d}
        AND status <= {Status.DISPUTED:d} ORDER BY status, position LIMIT 1"""
    return bool(fetch_rows(query, project=project_id))


def get_workloads(user_id: int, project_id: int | None = None) -> list[Workload]:
    """Return the user's workload in one project or, if `project_id` is None, in each of the user's projects."""
    is_substantive = f"v.answer NOT IN ('{Answer.SKIP}', '{Answer.WITHDRAWN}')"
    # All votes minus the replaced ones: in this form, no query plan reads the votes of other users.
    vote_count = f"""(SELECT COUNT(*) FROM annotations_vote v
            WHERE v.project_id = m.project_id AND v.user_id = %(user)s AND {is_substantive})
        - (SELECT COUNT(*) FROM annotations_vote later JOIN annotations_vote v ON v.id = later.replaces_id
            WHERE later.project_id = m.project_id AND later.user_id = %(user)s AND later.replaces_id IS NOT NULL
            AND {is_substantive})"""
    remaining_count = f"""(SELECT COUNT(*) FROM (
            SELECT 1 FROM {_WORK_PAIRS} AND p.status = {Status.WAITING:d} LIMIT {MAX_COUNTED_PAIRS}) waiting)
        + (SELECT COUNT(*) FROM {_WORK_PAIRS} AND p.status = {Status.STARTED:d} AND {_IS_UNANSWERED})"""
    own_votes = (
        f"{_VOTES_WITH_PAIRS} WHERE v.project_id = m.project_id AND v.user_id = %(user)s AND {_IS_EFFECTIVE_VOTE}"
    )
    query = f"""SELECT m.project_id, {vote_count}, {remaining_count},
            (SELECT v.id FROM {own_votes} AND {_CAN_BE_UNDONE} ORDER BY v.id DESC LIMIT 1),
            (SELECT v.guideline_id FROM {own_votes} ORDER BY v.id DESC LIMIT 1)
        FROM linkage_membership m WHERE m.user_id = %(user)s {"AND m.project_id = %(project)s" if project_id else ""}"""
    return [Workload(*row) for row in fetch_rows(query, project=project_id, user=user_id)]


def _select_by_record(columns: str, condition: str, record_keys: RecordKeys, **parameters: Any) -> list[Any]:
    """Return `columns` of the review pairs that satisfy `condition` and have a record in `record_keys`."""
    placeholders_by_side = defaultdict(list)
    for index, (side, record_id) in enumerate(sorted(record_keys)):
        parameters |= {f"side_{side}": side, f"id{index}": record_id}
        placeholders_by_side[side].append(f"%(id{index})s")
    subqueries = [
        f"""SELECT * FROM (SELECT {columns} FROM annotations_queuedpair p
            WHERE p.project_id = %(project)s AND p.purpose = {Purpose.REVIEW:d}
            AND p.key_{member} IN ({", ".join(placeholders)}) AND p.source_{member} = %(side_{side})s
            AND {condition}) pairs"""
        for side, placeholders in placeholders_by_side.items()
        for member in "ab"
    ]
    return fetch_rows(" UNION ".join(subqueries), **parameters)


def find_pair_ids(project_id: int, pair_keys: Collection[PairKey]) -> dict[PairKey, int]:
    """Return the ids of those of a few `pair_keys` that exist for review."""
    left_ids, right_ids = {key.key_a for key in pair_keys}, {key.key_b for key in pair_keys}
    left_list, right_list = (", ".join(["%s"] * len(ids)) for ids in (left_ids, right_ids))
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT source_a, key_a, source_b, key_b, id FROM annotations_queuedpair
                WHERE project_id = {project_id:d} AND purpose = {Purpose.REVIEW:d}
                AND key_a IN ({left_list}) AND key_b IN ({right_list})""",
            [*left_ids, *right_ids],
        )
        pair_ids = {row[:-1]: row[-1] for row in cursor.fetchall()}
    return {key: pair_ids[key] for key in pair_keys if key in pair_ids}


def insert_pair_rows(
    project_id: int, purpose: Purpose, requested_by: RequestedBy, rows: Sequence[tuple[Any, ...]]
) -> None:
    """Insert `rows` of (*pair key, position), except the pairs that are already queued for `purpose`."""
    status = _get_unanswered_status(requested_by)
    placeholders = f"({project_id:d}, {purpose:d}, {requested_by:d}, {status:d}, %s, %s, %s, %s, %s)"
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO annotations_queuedpair"
            " (project_id, purpose, asked_by, status, source_a, key_a, source_b, key_b, position)"
            f" VALUES {', '.join([placeholders] * len(rows))} ON CONFLICT DO NOTHING",
            list(chain.from_iterable(rows)),
        )


def _get_unanswered_status(requested_by: RequestedBy) -> Status:
    return Status.RETIRED if requested_by == RequestedBy.NOBODY else Status.WAITING


def update_pair_positions(rows: Sequence[tuple[int, ...]]) -> None:
    """`rows` holds (position, pair id)."""
    with connection.cursor() as cursor:
        cursor.executemany("UPDATE annotations_queuedpair SET position = %s WHERE id = %s", rows)


def update_pair_fingerprints(pairs: Sequence[QueuedPair]) -> None:
    if pairs:
        cases = " ".join(f"WHEN {pair.pk:d} THEN %s" for pair in pairs)
        with connection.cursor() as cursor:
            cursor.execute(
                f"""UPDATE annotations_queuedpair SET fingerprint = CASE id {cases} END
                    WHERE id IN {format_integer_list(pair.pk for pair in pairs)}""",
                [pair.fingerprint for pair in pairs],
            )


def delete_pairs(pair_ids: Sequence[int]) -> None:
    """Delete pairs and the rows that refer to them, without loading model instances."""
    id_list = format_integer_list(pair_ids)
    for model in Lease, Ruling, SampledPair, Vote:
        delete_rows(model, f"pair_id IN {id_list}")
    delete_rows(QueuedPair, f"id IN {id_list}")
