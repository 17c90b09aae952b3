from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.forms.rules import RuleForm
from annotations.services.results import browsing, rule_conflicts
from annotations.services.results.entities import CurrentResult
from annotations.services.rules import editing, previews
from annotations.views.results.access import render_result_page, require_result
from linkage.engine.data.rules import Rule
from linkage.engine.errors import InputError
from linkage.services.runs import outputs
from linkage.views.access import get_request_user
from linkage.views.responses import get_frame_page, report_input_errors


@require_result
def edit_rules(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    """A POST starts the preview of a new rule. The query parameter `preview` names the job to display."""
    run, project = result.run, result.project
    job, rule, preview, saved_rules = None, None, None, editing.get_project_rules(project)
    if job_id := request.GET.get("preview"):
        if not job_id.isdecimal():
            raise Http404
        job = get_object_or_404(previews.get_preview_jobs(project), pk=job_id)
        rule = Rule.model_validate(job.arguments["rule"])
        with report_input_errors(request):
            preview = previews.load_rule_preview(run, job)
    form = RuleForm(request.POST or None, editing.list_rule_names(run), rule)
    if form.is_valid():
        return _start_preview(request, result, form.get_rule())
    return render_result_page(
        request,
        result,
        "rules",
        form=form,
        saved_rules=saved_rules,
        are_rules_applied=saved_rules == outputs.get_run_config(run).rules,
        warnings=[text for text in run.summary["warnings"] if any(saved.title in text for saved in saved_rules)],
        conflict_count=len(rule_conflicts.load_rule_conflicts(result)),
        job=job,
        rule=rule,
        preview=preview,
    )


@require_POST
@require_result
def submit_rule_action(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    """`save` names a preview job. `check` and `remove` name a saved rule by its title."""
    project, data = result.project, request.POST
    rules = editing.get_project_rules(project)
    with report_input_errors(request):
        if "save" in data:
            job = data["save"].isdecimal() and previews.get_preview_jobs(project).filter(pk=data["save"]).first()
            if not job:
                raise InputError("That preview has expired. Preview the rule again.")
            rules.append(Rule.model_validate(job.arguments["rule"]))
        else:
            rule = next((rule for rule in rules if rule.title == data.get("check", data.get("remove"))), None)
            if rule is None:
                raise InputError("That rule has already been removed.")
            if "check" in data:
                return _start_preview(request, result, rule)
            rules.remove(rule)
        run = editing.apply_rules(result.run, get_request_user(request), rules)
        messages.success(
            request, f"The rules change when this run {'is published' if run.is_held else 'has finished'}."
        )
        return redirect(run)
    return redirect("hard_rules", project.pk)


@require_result
def show_rule_conflicts(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    page, rows = get_frame_page(request, rule_conflicts.load_rule_conflicts(result))
    rules = outputs.get_run_config(result.run).rules
    rules_by_title = {rule.title: rule for rule in rules}
    conflicts = [
        row | {"rule": rules[row["rule_index"]], "overruling_rule": rules_by_title.get(row["overruled_by"])}
        for row in browsing.load_labelled_pairs(result, rows)
    ]
    return render_result_page(request, result, "rule_conflicts", page=page, conflicts=conflicts)


def _start_preview(request: HttpRequest, result: CurrentResult, rule: Rule) -> HttpResponse:
    query = {}
    with report_input_errors(request):
        query["preview"] = previews.start_rule_preview(result.run, get_request_user(request), rule).pk
    return redirect(reverse("hard_rules", args=[result.project.pk], query=query))
