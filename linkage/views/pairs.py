import polars as pl
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from linkage.forms.runs import PairFilterForm
from linkage.models import PairKey, Run
from linkage.services.datasets import records
from linkage.services.runs import learning_curve, outputs, pair_lists
from linkage.views.access import get_authorized_run

MAX_ALTERNATIVE_CANDIDATES = 10


def list_pairs(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id)
    form = PairFilterForm(request.GET)
    form.full_clean()
    filters = form.cleaned_data
    pairs = pair_lists.filter_scored_pairs(
        run,
        filters.get("decision"),
        filters.get("q", ""),
        form.get_probability("lowest"),
        form.get_probability("highest"),
    )
    page = pair_lists.get_pair_page(run, pairs, request.GET.get("page"), reverse=bool(filters.get("order")))
    return render(request, "runs/pairs.html", {"project": run.project, "run": run, "form": form, "page": page})


def show_pair(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id)
    source_a, source_b = run.project.default_pair_sources
    pair_key = PairKey.from_record_keys(
        (request.GET.get("source_a", source_a), request.GET.get("a", "")),
        (request.GET.get("source_b", source_b), request.GET.get("b", "")),
    )
    record_indices = outputs.find_pair_indices(run, pair_key)
    if record_indices is None:
        raise Http404
    left_record, right_record = records.load_records_by_index(run.datasets, record_indices).values()
    fields = outputs.get_run_config(run).fields
    scored = outputs.find_scored_pair(run, pair_key)
    candidates = outputs.find_competing_pairs(run, record_indices, MAX_ALTERNATIVE_CANDIDATES + 1).lazy()
    alternatives = candidates.remove(left=record_indices[0], right=record_indices[1]).head(MAX_ALTERNATIVE_CANDIDATES)
    context = {
        "project": run.project,
        "run": run,
        "left_record": left_record,
        "right_record": right_record,
        "pair_key": pair_key,
        "field_values": pair_lists.get_field_values(fields, left_record, right_record),
        "uncompared_values": pair_lists.get_uncompared_values(fields, left_record, right_record),
        "scored": scored,
        "rule_title": scored and outputs.find_rule_titles(run, pl.DataFrame([scored])).item(),
        "page": pair_lists.get_pair_page(run, alternatives, None),
    }
    return render(request, "runs/pair.html", context)


def show_differences(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    """List the pairs that this run and another on the same datasets decide differently."""
    run = get_authorized_run(request, project_id, run_id)
    same_data = run.project.runs.finished().on_datasets(run.datasets).exclude(pk=run.pk)
    other_runs = list(
        same_data.filter(~Q(purpose=Run.Purpose.RETRAINING) | Q(pk=run.project.current_run_id)).order_by("-pk")
    )
    runs_by_id = {str(candidate.pk): candidate for candidate in other_runs}
    other = runs_by_id.get(request.GET.get("other", str(run.project.current_run_id))) or next(iter(other_runs), None)
    context = {"project": run.project, "run": run, "other_runs": other_runs, "other": other}
    if other:
        differences = learning_curve.load_decision_differences(run, other)
        changes = differences.group_by("decision", "decision_other", maintain_order=True).len().to_dicts()
        context |= {
            "changes": changes,
            "page": pair_lists.get_pair_page(run, differences.lazy(), request.GET.get("page")),
        }
    return render(request, "runs/differences.html", context)
