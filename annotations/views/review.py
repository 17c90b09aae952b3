"""The Review page. Each action responds with the workspace: the user's leased pair or task, or why there is none."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from annotations.forms.review import (
    MAX_NOTE_LENGTH,
    MAX_QUERY_LENGTH,
    SearchForm,
    TaskAnswerForm,
    TokenForm,
    UndoForm,
    VoteForm,
)
from annotations.models import Answer
from annotations.presenters.alternatives import build_alternative_tables
from annotations.presenters.comparison import build_comparison_table
from annotations.presenters.layout import get_configured_fields
from annotations.presenters.tasks import build_list_table, build_task_table
from annotations.services.db.throttling import prioritize_answer
from annotations.services.results.recent_entities import schedule_snapshot_refresh
from annotations.services.review import leases, queries, source_search, task_votes, tasks, votes
from annotations.services.review.alternatives import find_alternative_indices
from annotations.services.review.context import ReviewContext
from annotations.services.review.masking import get_column_mask
from annotations.services.statistics.progress import get_review_progress
from annotations.views.access import begin_review_request, get_cleaned_data, reveal_requested_row
from linkage.engine.errors import InputError


@require_GET
def show_review(request: HttpRequest, project_id: int) -> HttpResponse:
    return _render_review(request, *begin_review_request(request, project_id))


@require_POST
@prioritize_answer()
def submit_vote(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    try:
        vote = votes.cast_vote(review, user, **get_cleaned_data(VoteForm(request.POST)))
    except InputError as error:
        return _render_review(request, review, user, error_message=str(error))
    schedule_snapshot_refresh(review)
    status = "Skipped" if vote.answer == Answer.SKIP else f"Saved: {vote.get_answer_display()}"
    return _render_review(request, review, user, status=status)


@require_POST
@prioritize_answer()
def submit_task_answer(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    form = TaskAnswerForm(request.POST)
    data, answer = get_cleaned_data(form), form.get_answer()
    try:
        saved = task_votes.answer_task(review, user, data["token"], answer, data["note"])
    except InputError as error:
        return _render_review(request, review, user, error_message=str(error))
    schedule_snapshot_refresh(review)
    status = "Skipped" if answer.answer == Answer.SKIP else f"Saved: {task_votes.describe_votes(saved.votes)}"
    if saved.refused_count:
        warning = f"{status}. {saved.refused_count} of the pairs had been answered already, and did not take your vote."
        return _render_review(request, review, user, status=status, error_message=warning)
    return _render_review(request, review, user, status=status)


@require_POST
def search_source(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    data, note = get_cleaned_data(SearchForm(request.POST)), request.POST.get("note", "")
    try:
        found_count = source_search.search_task_source(review, user, data["token"], data["query"])
    except InputError as error:
        return _render_review(request, review, user, error_message=str(error))
    return _render_review(request, review, user, query=data["query"], found_count=found_count, note=note)


@require_POST
def submit_undo(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    vote = get_object_or_404(review.project.votes, user=user, pk=get_cleaned_data(UndoForm(request.POST))["vote"])
    try:
        votes.undo_vote(review, vote)
    except InputError as error:
        return _render_review(request, review, user, error_message=str(error))
    answer_votes = review.project.votes.filter(user=user, task_token=vote.task_token)
    description = task_votes.describe_votes(list(answer_votes)) if vote.task_token else vote.get_answer_display()
    status = f"Undone. You had said: {description}"
    return _render_review(request, review, user, status=status, note=vote.note)


@require_POST
def reveal_masked_row(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    leased_pair = leases.find_leased_pair(review, user, get_cleaned_data(TokenForm(request.POST))["token"])
    if leased_pair is None:
        return _render_review(
            request, review, user, error_message="That page was out of date, so nothing was revealed."
        )
    lease, content = leased_pair
    reveal_requested_row(request, review, user, lease.pair, content, lease)
    note = request.POST.get("note", "")
    return _render_review(request, review, user, status="Revealed, and noted in the log", note=note)


@require_POST
def release_pair(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    leases.expire_lease(review, user, get_cleaned_data(TokenForm(request.POST))["token"])
    return HttpResponse(status=204)


@require_GET
def show_alternatives(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    leased_pair = leases.find_leased_pair(review, user, get_cleaned_data(TokenForm(request.GET))["token"])
    if leased_pair is None:
        raise Http404
    _, content = leased_pair
    # The lease's revealed columns apply to its own pair only, not to other records.
    tables = build_alternative_tables(review, content, get_column_mask(review, user))
    return render(request, "review/alternatives.html", {"alternative_tables": tables})


def _render_review(request: HttpRequest, review: ReviewContext, user: User, **context: Any) -> HttpResponse:
    project, is_htmx = review.project, "HX-Request" in request.headers
    if request.method == "POST" and not is_htmx:
        if "error_message" in context:
            messages.warning(request, context["error_message"])
        return redirect("review", project.pk)

    if leased_pair := leases.lease_next_pair(review, user):
        lease, content = leased_pair
        mask = get_column_mask(review, user, lease.revealed)
        fields, context["lease"] = get_configured_fields(project), lease
        if len(lease.pairs) > 1:
            task = tasks.load_task(review, lease)
            # A reveal must not discard a split or the ticks in progress.
            posted = request.POST if request.POST.get("token") == str(lease.token) else QueryDict()
            build_table, control = (build_list_table, "ticked") if task.is_list else (build_task_table, "entity")
            context |= {
                "task": task,
                "task_table": build_table(task, fields, mask, posted.getlist(control)),
                "entity_names": tasks.ENTITY_NAMES,
                "max_query_length": MAX_QUERY_LENGTH,
            }
        else:
            context |= {
                "comparison": build_comparison_table(content, fields, mask),
                "alternative_count": len(set().union(*find_alternative_indices(review, content))),
                "is_calibration_pair": review.rules.is_calibration_pair(lease.pair),
            }
    else:
        context |= {
            "progress": get_review_progress(review),
            "leased_count": queries.count_pairs_leased_to_others(project.pk, user.pk),
        }
    (workload,) = queries.get_workloads(user.pk, project.pk)
    context |= {
        "project": project,
        "review": review,
        "has_new_guideline": review.guideline and review.guideline.pk != workload.last_guideline_id,
        "workload": workload,
        "max_counted_pairs": queries.MAX_COUNTED_PAIRS,
        "max_note_length": MAX_NOTE_LENGTH,
    }
    return render(request, "review/workspace.html" if is_htmx else "review/review.html", context)
