"""Records which answers an entity snapshot includes, in a form that a request can check without loading the labels."""

from typing import NamedTuple

from annotations.models import RulingOrigin
from annotations.services.db.raw_sql import fetch_rows
from annotations.services.review.context import ReviewContext
from linkage.models import Grouping
from linkage.storage import files as storage


class AnswerVersion(NamedTuple):
    """Changes whenever the labels may have changed."""

    immediate: str
    """Covers the rulings that no adjudicator or implication gave, the settings and the datasets."""
    deferred: str
    """Covers the votes and all rulings."""


def get_answer_version(context: ReviewContext) -> AnswerVersion:
    """Call before loading the labels, so that an answer that arrives in between counts as not applied."""
    # The last vote ids are summed per member, because the votes of two members can commit out of order.
    query = f"""SELECT COUNT(*), COUNT(undone_at),
            (SELECT SUM((SELECT MAX(id) FROM annotations_vote v
                WHERE v.project_id = m.project_id AND v.user_id = m.user_id))
                FROM linkage_membership m WHERE m.project_id = %(project)s),
            (SELECT MAX(id) FROM annotations_ruling),
            (SELECT COUNT(*) + COUNT(undone_at) FROM annotations_rulingbatch WHERE project_id = %(project)s)
        FROM annotations_rulingbatch WHERE project_id = %(project)s
            AND (is_from_api OR source NOT IN ('{RulingOrigin.ADJUDICATION}', '{RulingOrigin.IMPLIED}'))"""
    ((batch_count, undone_count, *answer_state),) = fetch_rows(query, project=context.project.pk)
    return AnswerVersion(f"{batch_count} {undone_count} {context.settings.settled_under}", str(answer_state))


def read_applied_version(snapshot: Grouping) -> AnswerVersion | None:
    name = _get_file_name(snapshot)
    return AnswerVersion(*storage.read_json(name)) if storage.get_storage_path(name).exists() else None


def save_applied_version(snapshot: Grouping, version: AnswerVersion) -> None:
    if read_applied_version(snapshot) != version:
        storage.write_json(_get_file_name(snapshot), version)


def _get_file_name(snapshot: Grouping) -> str:
    return f"{snapshot.folder}/answer_version.json"
