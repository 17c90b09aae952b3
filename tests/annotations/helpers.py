"""Small review queues, and simulated votes cast through the real services."""

from uuid import uuid4

from annotations.models import Purpose, QueuedPair, RequestedBy, ReviewSettings, RulingOrigin
from annotations.services.labels.queries import load_labels
from annotations.services.review import adjudication, leases, queue, rulings, task_votes, votes
from annotations.services.review.synchronization import synchronize_queue
from annotations.services.review.tasks import ALONE, TaskAnswer
from linkage.services.datasets.pair_keys import build_pair_frame
from linkage.services.projects import members
from tests.support.factories import (
    add_member,
    get_admin,
    make_label_frame,
    make_pair_key,
    make_project,
    set_cardinality,
)


def make_columns(size=12):
    """Return the columns of records r0, r1..., in which every value is unique."""
    return {
        column: [f"{prefix}{n}" for n in range(size)]
        for column, prefix in [("id", "r"), ("name", "name"), ("ssn", "secret")]
    }


def add_to_queue(project, *pairs, purpose=Purpose.REVIEW):
    frame = build_pair_frame(make_pair_key(project, *pair) for pair in pairs)
    return [QueuedPair.objects.get(pk=pk) for pk in queue.enqueue_pairs(project, frame, purpose)]


def make_queue(pairs=1, annotators=2, **settings):
    """A project with no run, its annotators, and its queued pairs: r0 and r1, r2 and r3..."""
    project = make_project(data=[make_columns(max(12, 2 * pairs))], run=False)
    users = [add_member(project) for _ in range(annotators)]
    configure_review(project, **settings)
    return project, users, add_to_queue(project, *(sorted((f"r{2 * n}", f"r{2 * n + 1}")) for n in range(pairs)))


def configure_review(project, **settings):
    ReviewSettings.objects.update_or_create(project=project, defaults=settings)
    synchronize_queue(project)


def lease_pair(project, user):
    leased_pair = leases.lease_next_pair(synchronize_queue(project), user)
    return leased_pair and leased_pair[0]


def vote_on_next_pair(project, user, answer, note=""):
    """Vote on the pair that `user` leases next."""
    return votes.cast_vote(synchronize_queue(project), user, lease_pair(project, user).token, answer, note)


def add_rulings(project, *labels, source=RulingOrigin.IMPORT):
    """Each label is (key_a, key_b, match)."""
    return rulings.record_rulings(project, get_admin(project), make_label_frame(project, *labels), source)


def adjudicate_as_admin(project, pair, match, state=None, token=None):
    context = synchronize_queue(project)
    state = state or adjudication.get_ruling_state(context, pair)
    return adjudication.adjudicate_pair(context, get_admin(project), pair, match, "", token or uuid4(), state)


def remove_member(project, user):
    members.remove_membership(project.memberships.get(user=user), get_admin(project))


def reload_row(row):
    row.refresh_from_db()
    return row


def make_task_queue(*pairs, cardinality=None, annotators=2, **settings):
    """A project and its annotators, with `pairs` queued as by a run. It links two tables if `cardinality` is given."""
    tables = [make_columns()] * (2 if cardinality else 1)
    project = make_project("link" if cardinality else "deduplicate", data=tables, run=False)
    set_cardinality(project, cardinality)
    users = [add_member(project) for _ in range(annotators)]
    configure_review(project, **settings)
    queue.set_requested_by(project, [pair.pk for pair in add_to_queue(project, *pairs)], RequestedBy.RUN)
    return project, users


def answer_next_task(project, user, answer="match", picked_row=None, entities="", ticked_pair_ids=()):
    """`entities` has a letter for each record of a group, or `-` for one that is alone."""
    entity_names = tuple(ALONE if name == "-" else name for name in entities)
    task_answer = TaskAnswer(answer, picked_row, entity_names, tuple(ticked_pair_ids))
    return task_votes.answer_task(synchronize_queue(project), user, lease_pair(project, user).token, task_answer)


def get_labels(project):
    """Return (match, origin) of each current label, by (key_a, key_b)."""
    labels = load_labels(project).filter(stale=False)
    return {(a, b): (match, origin) for a, b, match, origin in labels["key_a", "key_b", "match", "source"].rows()}
