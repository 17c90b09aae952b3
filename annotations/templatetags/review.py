"""Template tags that display review data, also on the pages of other features."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django import template
from django.db.models import Count
from django.template import RequestContext
from django.utils.html import format_html

from annotations.models import Answer, Purpose, QueuedPair, RulingOrigin, Vote
from annotations.presenters import cells, summaries
from annotations.services.labels.conflicts import find_conflicting_labels
from annotations.services.review.adjudication import get_disputed_pairs, should_hide_votes
from annotations.services.review.context import load_review_context
from annotations.services.review.implications import find_cause_ids
from annotations.services.review.queries import MAX_COUNTED_PAIRS, get_workloads
from annotations.services.statistics.progress import ReviewProgress, get_review_progress
from linkage.models import PairKey, Project, Role
from linkage.views.access import get_request_user

register = template.Library()
register.simple_tag(summaries.get_project_compared_columns)
register.filter(cells.render_cell)
register.filter(summaries.summarize_record)

ANSWER_CSS_CLASSES = {Answer.MATCH: "match", Answer.NON_MATCH: "non-match", Answer.UNSURE: "possible"}


@register.simple_tag(takes_context=True)
def get_pending_work(context: RequestContext) -> list[dict[str, Any]]:
    """Return an entry for each project in which the user has pairs to review or to adjudicate."""
    user = get_request_user(context.request)
    memberships = user.memberships.select_related("project").order_by("project__name")
    workloads = {workload.project_id: workload for workload in get_workloads(user.pk)}
    projects = [membership.project for membership in memberships if membership.role != Role.ANNOTATOR]
    dispute_counts = Counter(
        dict(get_disputed_pairs(*projects).order_by().values_list("project").annotate(Count("pk")))
    )
    dispute_counts.update(conflict[0].project_id for conflict in find_conflicting_labels(projects))
    return [
        {
            "project": membership.project,
            "vote_count": workload.vote_count,
            "remaining_count": min(workload.remaining_count, MAX_COUNTED_PAIRS),
            "is_count_capped": workload.remaining_count >= MAX_COUNTED_PAIRS,
            "dispute_count": dispute_counts[membership.project_id],
        }
        for membership in memberships
        if (workload := workloads[membership.project_id]).remaining_count or dispute_counts[membership.project_id]
    ]


@register.simple_tag
def load_review_progress(project: Project) -> ReviewProgress:
    return get_review_progress(load_review_context(project))


@register.simple_tag
def find_review_pair(project: Project, pair_key: PairKey) -> QueuedPair | None:
    return project.queued_pairs.filter(purpose=Purpose.REVIEW, **pair_key._asdict()).first()


@register.inclusion_tag("review/answer_history.html", takes_context=True)
def render_answer_history(context: RequestContext, pair: QueuedPair) -> dict[str, Any]:
    """List the votes and rulings on `pair`, oldest first."""
    are_votes_hidden = should_hide_votes(pair, get_request_user(context.request))
    votes = pair.votes.exclude(answer=Answer.WITHDRAWN).select_related("user", "guideline", "replaced_by")
    rulings = list(pair.rulings.select_related("batch__user", "guideline").order_by("pk"))
    is_implied = any(ruling.batch.source == RulingOrigin.IMPLIED and not ruling.batch.undone_at for ruling in rulings)
    cause_ids = find_cause_ids(load_review_context(pair.project).graph, pair) if is_implied else []
    return {
        "pair": pair,
        "causes": QueuedPair.objects.filter(pk__in=cause_ids).order_by("pk"),
        "are_votes_hidden": are_votes_hidden,
        "votes": [] if are_votes_hidden else votes.order_by("pk"),
        "rulings": rulings,
    }


@register.filter
def get_answer_class(answer: str) -> str:
    return ANSWER_CSS_CLASSES.get(Answer(answer), "neutral")


@register.simple_tag
def render_answer_badge(vote: Vote) -> str:
    return format_html('<span class="badge {}">{}</span>', get_answer_class(vote.answer), vote.get_answer_display())


@register.filter
def format_work_time(duration: timedelta | None) -> str:
    if not duration:
        return "–"
    minutes = max(1, round(duration.total_seconds() / 60))
    return f"{minutes} min" if minutes < 90 else f"{minutes / 60:,.{1 if minutes < 600 else 0}f} h"
