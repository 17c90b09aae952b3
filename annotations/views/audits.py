from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.forms.evaluation import AuditForm, ExtensionForm
from annotations.models import Audit
from annotations.services.evaluation import audits
from annotations.views.access import get_valid_value
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


@require_POST
def submit_audit_start(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    with report_input_errors(request):
        return _redirect_to_audit(
            audits.start_audit(
                project,
                get_request_user(request),
                get_valid_value(AuditForm(request.POST), "size"),
                request.POST.get("column", ""),
            )
        )
    return redirect("measure", project.pk)


@require_POST
def submit_audit_extension(request: HttpRequest, project_id: int, number: int) -> HttpResponse:
    audit = get_object_or_404(get_authorized_project(request, project_id).audits, number=number)
    with report_input_errors(request):
        audits.extend_audit(audit, get_request_user(request), get_valid_value(ExtensionForm(request.POST), "more"))
    return _redirect_to_audit(audit)


@require_POST
def submit_audit_stop(request: HttpRequest, project_id: int, number: int) -> HttpResponse:
    audit = get_object_or_404(get_authorized_project(request, project_id).audits, number=number)
    audits.stop_audit(audit, get_request_user(request))
    return _redirect_to_audit(audit)


def _redirect_to_audit(audit: Audit) -> HttpResponse:
    return redirect(reverse("measure", args=[audit.project_id], query={"against": f"audit-{audit.number}"}))
