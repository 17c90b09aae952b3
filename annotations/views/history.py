"""A user's own votes, and their revision."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from annotations.forms.review import MAX_NOTE_LENGTH, AnswerForm
from annotations.models import Answer
from annotations.presenters.alternatives import build_alternative_tables
from annotations.presenters.comparison import build_comparison_table
from annotations.presenters.layout import get_configured_fields
from annotations.presenters.summaries import summarize_vote
from annotations.services.review.masking import get_column_mask
from annotations.services.review.pair_content import load_pair_content
from annotations.services.review.votes import get_vote_lock_reason, revise_vote
from annotations.views.access import begin_review_request, get_cleaned_data, reveal_requested_row
from linkage.engine.errors import InputError
from linkage.views.responses import get_page

ANSWER_FILTERS = [answer for answer in Answer if answer != Answer.WITHDRAWN]


@require_GET
def show_vote_history(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    votes = review.project.votes.filter(user=user, replaced_by=None).exclude(answer=Answer.WITHDRAWN)
    selected_filter = request.GET.get("show", "")
    if selected_filter in ANSWER_FILTERS:
        votes = votes.filter(answer=selected_filter)
    elif selected_filter == "notes":
        votes = votes.exclude(note="")
    page = get_page(request, votes.select_related("pair").order_by("-pk"))
    mask = get_column_mask(review, user)
    context = {
        "project": review.project,
        "page": page,
        "rows": [(vote, summarize_vote(review, vote, mask)) for vote in page],
        "filters": ANSWER_FILTERS,
        "selected_filter": selected_filter,
    }
    return render(request, "review/history.html", context)


@require_http_methods(["GET", "POST"])
def edit_vote(request: HttpRequest, project_id: int, vote_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id)
    vote = get_object_or_404(review.project.votes.exclude(answer=Answer.WITHDRAWN), user=user, pk=vote_id)
    context = {
        "project": review.project,
        "review": review,
        "vote": vote,
        "note": request.POST.get("note", vote.note),
        "max_note_length": MAX_NOTE_LENGTH,
        "lock_reason": get_vote_lock_reason(vote),
    }
    if "answer" in request.POST:
        try:
            revised_vote = revise_vote(review, vote, **get_cleaned_data(AnswerForm(request.POST)))
        except InputError as error:
            context["error_message"] = str(error)
        else:
            messages.success(request, f"Saved: {revised_vote.get_answer_display()}.")
            return redirect("review_history", project_id)

    mask = get_column_mask(review, user)
    content = load_pair_content(review.datasets, vote.pair)
    if content and content.fingerprint == vote.fingerprint:
        context["alternative_tables"] = build_alternative_tables(review, content, mask)
        if "reveal" in request.POST:
            mask = reveal_requested_row(request, review, user, vote.pair, content)
        context["comparison"] = build_comparison_table(content, get_configured_fields(review.project), mask)
    else:
        context["summary"] = summarize_vote(review, vote, mask)
    return render(request, "review/revise.html", context)
