"""The lists of disputed pairs and of rulings, and the page on which an adjudicator rules on a pair."""

from uuid import uuid4

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from annotations.forms.review import MAX_NOTE_LENGTH, PairForm, RulingForm
from annotations.models import Purpose, QueuedPair, Ruling, RulingOrigin
from annotations.presenters.alternatives import build_alternative_tables
from annotations.presenters.comparison import build_comparison_table
from annotations.presenters.layout import get_configured_fields
from annotations.presenters.summaries import summarize_pairs
from annotations.services.labels.conflicts import find_conflicting_labels
from annotations.services.results.recent_entities import schedule_snapshot_refresh
from annotations.services.review import adjudication
from annotations.services.review.masking import ColumnMask
from annotations.services.review.pair_content import load_pair_content
from annotations.views.access import begin_review_request, get_cleaned_data
from linkage.engine.errors import InputError
from linkage.models import PairKey, Project, Role
from linkage.services.runs import outputs
from linkage.views.responses import get_page


@require_GET
def list_disputed_pairs(request: HttpRequest, project_id: int) -> HttpResponse:
    review, _ = begin_review_request(request, project_id, Role.ADJUDICATOR)
    page = get_page(request, adjudication.get_disputed_pairs(review.project).prefetch_effective_votes())
    conflicts = find_conflicting_labels([review.project])
    summaries = summarize_pairs(review, [*page, *(pair for conflict in conflicts for pair in conflict)], ColumnMask())
    context = {
        "project": review.project,
        "page": page,
        "rows": [(pair, summaries[pair.pk]) for pair in page],
        "conflicts": [[(pair, summaries[pair.pk]) for pair in conflict] for conflict in conflicts],
    }
    return render(request, "adjudication/waiting.html", context)


@require_GET
def list_rulings(request: HttpRequest, project_id: int) -> HttpResponse:
    review, _ = begin_review_request(request, project_id, Role.ADJUDICATOR)
    rulings = Ruling.objects.filter(batch__project=review.project, batch__source=RulingOrigin.ADJUDICATION)
    page = get_page(request, rulings.select_related("pair", "batch__user").order_by("-pk"))
    summaries = summarize_pairs(review, [ruling.pair for ruling in page], ColumnMask())
    rows = [(ruling, summaries[ruling.pair_id]) for ruling in page]
    return render(request, "adjudication/rulings.html", {"project": review.project, "page": page, "rows": rows})


@require_http_methods(["GET", "POST"])
def rule_on_pair(request: HttpRequest, project_id: int, pair_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADJUDICATOR)
    project = review.project
    pair = get_object_or_404(project.queued_pairs.exclude(purpose=Purpose.KNOWN), pk=pair_id)
    context = {"project": project, "review": review, "pair": pair, "note": request.POST.get("note", "")}
    if request.method == "POST":
        form = RulingForm(request.POST)
        data = get_cleaned_data(form)
        try:
            adjudication.adjudicate_pair(review, user, pair, form.match, data["note"], data["token"], data["state"])
        except InputError as error:
            context["error_message"] = str(error)
        else:
            schedule_snapshot_refresh(review)
            if data["known"] and pair.is_for_training and form.match is not None:
                adjudication.create_control_pair(review, user, pair)
            if next_pair_id := _get_next_disputed_id(project, pair):
                return redirect("rule", project_id, next_pair_id)
            messages.success(request, "Your ruling is saved.")
            return redirect("adjudicate", project_id)

    if content := load_pair_content(review.datasets, pair):
        context["comparison"] = build_comparison_table(content, get_configured_fields(project), ColumnMask())
        context["alternative_tables"] = build_alternative_tables(review, content, ColumnMask())
    # An audit evaluates the model, so the score of an audit pair is not displayed.
    if project.current_run and pair.is_for_training and not adjudication.should_hide_votes(pair, user):
        context["scored_pair"] = outputs.find_scored_pair(project.current_run, pair.pair_key)
    own_batches = project.ruling_batches.filter(user=user, source=RulingOrigin.ADJUDICATION, undone_at=None)
    context |= {
        "token": uuid4(),
        "state": adjudication.get_ruling_state(review, pair),
        "disputed_count": adjudication.get_disputed_pairs(project).count(),
        "next_pair_id": _get_next_disputed_id(project, pair),
        "last_ruling": Ruling.objects.filter(batch__in=own_batches).order_by("pk").last(),
        "max_note_length": MAX_NOTE_LENGTH,
    }
    return render(request, "adjudication/rule.html", context)


@require_POST
def undo_ruling(request: HttpRequest, project_id: int, batch_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADJUDICATOR)
    batch = get_object_or_404(review.project.ruling_batches, pk=batch_id, source=RulingOrigin.ADJUDICATION)
    adjudication.undo_adjudication(review, user, batch)
    return redirect("rule", project_id, batch.rulings.get().pair_id)


@require_POST
def open_pair(request: HttpRequest, project_id: int) -> HttpResponse:
    """Open a pair of a run for a ruling, and optionally send it to review."""
    review, user = begin_review_request(request, project_id, Role.ADMIN)
    data = get_cleaned_data(PairForm(request.POST))
    pair_key = PairKey.from_record_keys((data["source_a"], data["key_a"]), (data["source_b"], data["key_b"]))
    try:
        pair_id = adjudication.open_review_pair(review, user, pair_key, enqueue=data["queue"])
    except InputError as error:
        messages.warning(request, str(error))
        return redirect("adjudicate", project_id)
    if data["queue"]:
        messages.success(
            request, "This pair is now near the front of the review queue. You can also rule on it yourself."
        )
    return redirect("rule", project_id, pair_id)


def _get_next_disputed_id(project: Project, pair: QueuedPair) -> int | None:
    pair_ids = adjudication.get_disputed_pairs(project).exclude(pk=pair.pk).values_list("pk", flat=True)
    return pair_ids.filter(pk__gt=pair.pk).first() or pair_ids.first()
