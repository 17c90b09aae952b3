"""Deciding by pattern: the list of patterns, one pattern's pairs, and a sampled group."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from annotations.forms.planning import GroupDecisionForm, PatternForm, SampleSizeForm, serialize_pattern
from annotations.models import PatternGroup
from annotations.services.planning import bulk_decisions, patterns, samples
from annotations.views.access import begin_review_request, get_valid_value
from linkage.engine.comparing.agreement import Agreement
from linkage.models import Role
from linkage.services.runs import pair_lists
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import get_frame_page, report_input_errors


@require_GET
def list_patterns(request: HttpRequest, project_id: int) -> HttpResponse:
    review, _ = begin_review_request(request, project_id, Role.ADMIN)
    groups = list(review.project.pattern_groups.select_related("job"))
    context = {"project": review.project, "run": review.run, "summaries": samples.summarize_groups(groups)}
    if review.run and len((open_pairs := patterns.load_open_pairs(review.run)).pairs):
        context |= _build_pattern_table(request, open_pairs)
    return render(request, "planning/patterns.html", context)


@require_GET
def show_pattern_pairs(request: HttpRequest, project_id: int) -> HttpResponse:
    review, _ = begin_review_request(request, project_id, Role.ADMIN)
    with report_input_errors(request):
        run, pattern = bulk_decisions.require_current_run(review), get_valid_value(PatternForm(request.GET), "pattern")
        pairs = patterns.load_open_pairs(run).filter_by_pattern(pattern)
        context = {
            "project": review.project,
            "run": run,
            "description": patterns.describe_pattern(pattern),
            "pattern": serialize_pattern(pattern),
            "page": pair_lists.get_pair_page(run, pairs.lazy(), request.GET.get("page")),
            "form": SampleSizeForm() if len(pairs) > samples.MIN_SAMPLE_SIZE else None,
        }
        return render(request, "planning/pattern_pairs.html", context)
    return redirect("patterns", project_id)


@require_POST
def submit_sample_draw(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADMIN)
    with report_input_errors(request):
        pattern = get_valid_value(PatternForm(request.POST), "pattern")
        sample_size = get_valid_value(SampleSizeForm(request.POST), "sample_size")
        run = bulk_decisions.require_current_run(review)
        return redirect(samples.draw_pattern_sample(run, user, pattern, sample_size))
    return redirect("patterns", project_id)


@require_GET
def show_pattern_group(request: HttpRequest, project_id: int, number: int) -> HttpResponse:
    group = _get_pattern_group(request, project_id, number)
    (summary,) = samples.summarize_groups([group])
    extended_size = min(2 * group.sample_size, group.pair_count, samples.MAX_SAMPLE_SIZE)
    form = SampleSizeForm(initial={"sample_size": extended_size}) if extended_size > group.sample_size else None
    context = {"project": group.project, "group": group, "summary": summary, "form": form}
    return render(request, "planning/pattern_group.html", context)


@require_POST
def submit_sample_extension(request: HttpRequest, project_id: int, number: int) -> HttpResponse:
    group = _get_pattern_group(request, project_id, number)
    with report_input_errors(request):
        sample_size = get_valid_value(SampleSizeForm(request.POST), "sample_size")
        samples.extend_pattern_sample(group, get_request_user(request), sample_size)
    return redirect(group)


@require_POST
def submit_group_decision(request: HttpRequest, project_id: int, number: int) -> HttpResponse:
    group = _get_pattern_group(request, project_id, number)
    with report_input_errors(request):
        decision = get_valid_value(GroupDecisionForm(request.POST), "decision")
        bulk_decisions.decide_pattern_group(group, get_request_user(request), match=decision == "accept")
    return redirect(group)


@require_POST
def submit_group_undo(request: HttpRequest, project_id: int, number: int) -> HttpResponse:
    group = _get_pattern_group(request, project_id, number)
    bulk_decisions.undo_pattern_decision(group, get_request_user(request))
    return redirect(group)


@require_POST
def submit_group_discard(request: HttpRequest, project_id: int, number: int) -> HttpResponse:
    group = _get_pattern_group(request, project_id, number)
    with report_input_errors(request):
        samples.discard_pattern_group(group, get_request_user(request))
    return redirect("patterns", project_id)


def _get_pattern_group(request: HttpRequest, project_id: int, number: int) -> PatternGroup:
    return get_object_or_404(get_authorized_project(request, project_id).pattern_groups, number=number)


def _build_pattern_table(request: HttpRequest, open_pairs: patterns.OpenPairs) -> dict[str, Any]:
    """Group by the fields in the query string, or by the default fields if it names none of the run's."""
    selected_names = [name for name in open_pairs.field_names if name in request.GET.getlist("field")]
    selected_names = selected_names or open_pairs.default_field_names
    page, groups = get_frame_page(request, open_pairs.count_by_pattern(selected_names))
    rows = groups.to_dicts()
    for row in rows:
        pattern = dict(zip(selected_names, map(Agreement, row["agreements"]), strict=True))
        row |= {"description": patterns.describe_pattern(pattern), "pattern": serialize_pattern(pattern)}
    return {
        "open_count": len(open_pairs.pairs),
        "field_names": open_pairs.field_names,
        "selected_names": selected_names,
        "page": page,
        "rows": rows,
        "sample_size": samples.DEFAULT_SAMPLE_SIZE,
    }
