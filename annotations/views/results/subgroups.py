from typing import Any

from django.http import HttpRequest, HttpResponse

from annotations.forms.evaluation import AuditForm
from annotations.services.evaluation.subgrouping import build_subgrouping, get_column_choices, is_column_masked
from annotations.services.results import subgroups
from annotations.services.results.entities import CurrentResult
from annotations.services.review.context import load_review_context
from annotations.views.results.access import render_result_page, require_result
from linkage.services.activity import log_activity
from linkage.views.access import get_request_user
from linkage.views.responses import report_input_errors


@require_result
def show_subgroups(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    """Show the subgroups of the requested column, or else all columns. A POST reveals a masked column's values."""
    project, user = result.project, get_request_user(request)
    context: dict[str, Any] = {"column_choices": get_column_choices(result.run), "audit_form": AuditForm()}
    if column_key := request.GET.get("column"):
        with report_input_errors(request):
            subgrouping = build_subgrouping(result.run, column_key)
            is_masked = is_column_masked(load_review_context(project), subgrouping.column)
            if is_masked and "reveal" in request.POST:
                log_activity(project, user, "revealed a masked value", f"the subgroups of {subgrouping.column}")
                is_masked = False
            retry_job_id = request.POST.get("retry", "")
            context["report"] = subgroups.build_subgroup_report(result, user, subgrouping, is_masked, retry_job_id)
    if "report" not in context:
        context["balances"] = subgroups.compare_linked_with_unlinked(result)
    return render_result_page(request, result, "subgroups", **context)
