from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.forms.evaluation import AuditForm, ExtensionForm
from annotations.services.evaluation import reference_sets
from annotations.services.evaluation.audit_plan import plan_audit_extension
from annotations.services.evaluation.audit_reference import AuditReference
from annotations.services.evaluation.run_evaluation import select_misclassified_pairs
from annotations.services.results.label_evaluation import evaluate_snapshot
from annotations.services.results.recent_entities import load_large_result
from linkage.engine.evaluation.metrics import METRIC_DESCRIPTIONS, METRIC_TITLES
from linkage.services.runs import outputs, pair_lists
from linkage.views.access import get_authorized_project, get_request_user

MAX_COMPARED_RUNS = 10
# The table of metric rows has these already.
PRIMARY_METRICS = ("precision", "recall", "f1")


def show_evaluation(request: HttpRequest, project_id: int) -> HttpResponse:
    context = _get_evaluation_context(request, project_id)
    context["audit_form"] = AuditForm()
    run, reference_set, evaluation = context["run"], context["reference_set"], context.get("evaluation")
    if evaluation:
        context["threshold"] = outputs.get_run_thresholds(run).collapse_band().upper
        context["linkage_metrics"] = [
            (METRIC_TITLES[name], value, METRIC_DESCRIPTIONS[name])
            for name, value in evaluation.linkage_metrics.items()
            if name not in PRIMARY_METRICS
        ]
        less_trained_runs = [other_run for other_run in context["runs"] if other_run.label_count < run.label_count]
        context["least_trained_run"] = min(less_trained_runs, key=lambda other_run: other_run.label_count, default=None)
    if isinstance(reference_set, AuditReference):
        context["audit"] = reference_set.audit
        if reference_set.strata:
            audit_plan = plan_audit_extension(reference_set)
            context |= {
                "audit_plan": audit_plan,
                "extension_form": ExtensionForm(initial={"more": audit_plan.extension_count}),
            }
    return render(request, "measure/overview.html", context)


def show_misclassified_pairs(request: HttpRequest, project_id: int, false_positives: bool) -> HttpResponse:
    context = _get_evaluation_context(request, project_id)
    context |= {"false_positives": false_positives, "with_review": request.GET.get("review") == "1"}
    if (evaluation := context.get("evaluation")) and evaluation.metric_rows:
        misclassified = select_misclassified_pairs(evaluation, false_positives, context["with_review"])
        context["page"] = pair_lists.get_pair_page(context["run"], misclassified, request.GET.get("page"))
    return render(request, "measure/errors.html", context)


def show_run_comparison(request: HttpRequest, project_id: int) -> HttpResponse:
    context = _get_selection_context(request, project_id)
    runs, reference_set = context["runs"][:MAX_COMPARED_RUNS], context["reference_set"]
    context["job"] = reference_sets.ensure_evaluation_job(
        context["project"], get_request_user(request), reference_set, runs, request.GET.get("retry", "")
    )
    if not context["job"]:
        context["rows"] = list(zip(runs, reference_set.compare_runs(runs), strict=True))
    return render(request, "measure/runs.html", context)


def _get_selection_context(request: HttpRequest, project_id: int) -> dict[str, Any]:
    """Select the run and reference set of the query string: by default the current run and the first set."""
    project = get_authorized_project(request, project_id)
    runs = list(project.runs.finished().prefetch_related("input_datasets").order_by("-pk"))
    reference_sets_by_key = reference_sets.get_reference_sets(project)
    reference_set = reference_sets_by_key.get(request.GET.get("against") or next(iter(reference_sets_by_key)))
    if reference_set is None:
        raise Http404
    # Old retrainings are deleted, so an unknown id selects the current run.
    run = next((run for run in runs if str(run.pk) == request.GET.get("run")), project.current_run)
    return {
        "project": project,
        "runs": runs,
        "run": run,
        "reference_sets": reference_sets_by_key,
        "reference_set": reference_set,
    }


def _get_evaluation_context(request: HttpRequest, project_id: int) -> dict[str, Any]:
    context = _get_selection_context(request, project_id)
    run, reference_set = context["run"], context["reference_set"]
    if run:
        context["job"] = reference_sets.ensure_evaluation_job(
            context["project"], get_request_user(request), reference_set, [run], request.GET.get("retry", "")
        )
        if not context["job"]:
            result = load_large_result(run) if reference_set.key == reference_sets.LABELS_KEY else None
            context["evaluation"] = evaluate_snapshot(result) if result else reference_set.evaluate_run(run)
    return context
