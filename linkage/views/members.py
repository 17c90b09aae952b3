from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage.engine.errors import InputError
from linkage.forms.members import InvitationForm, MemberForm, RoleForm
from linkage.models import Role
from linkage.services.projects import members
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import build_public_url, report_input_errors


def list_members(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    form = MemberForm(request.POST or None)
    if form.is_valid():
        user, role = form.cleaned_data["username"], form.cleaned_data["role"]
        try:
            members.add_membership(project, user, role, get_request_user(request))
            messages.success(request, f"{user} is now a member.")
            return redirect("members", project_id)
        except InputError as error:
            form.add_error("username", str(error))
    invitations = members.get_open_invitations().filter(project=project).order_by("-expires_at")
    context = {
        "project": project,
        "memberships": project.memberships.select_related("user").order_by("user__username"),
        "invitations": [
            (invitation, build_public_url(request, invitation.get_absolute_url())) for invitation in invitations
        ],
        "roles": Role.choices,
        "member_form": form,
        "invitation_form": InvitationForm(),
    }
    return render(request, "members/members.html", context)


@require_POST
def submit_role(request: HttpRequest, project_id: int, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(get_authorized_project(request, project_id).memberships, pk=membership_id)
    form = RoleForm(request.POST)
    if not form.is_valid():
        return HttpResponseBadRequest()
    with report_input_errors(request):
        members.change_role(membership, form.cleaned_data["role"], get_request_user(request))
        messages.success(request, f"{membership.user} is now an {form.cleaned_data['role']}.")
    return _redirect_to_members_or_home(request, project_id)


@require_POST
def submit_member_removal(request: HttpRequest, project_id: int, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(get_authorized_project(request, project_id).memberships, pk=membership_id)
    with report_input_errors(request):
        members.remove_membership(membership, get_request_user(request))
        messages.success(request, f"{membership.user} is no longer a member. Their votes are kept.")
    return _redirect_to_members_or_home(request, project_id)


def _redirect_to_members_or_home(request: HttpRequest, project_id: int) -> HttpResponse:
    """A user who has just given up the admin role can no longer open the Members page."""
    is_admin = get_request_user(request).memberships.filter(project=project_id, role=Role.ADMIN).exists()
    return redirect("members", project_id) if is_admin else redirect("home")


@require_POST
def submit_invitation(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return HttpResponseBadRequest()
    members.create_invitation(project, **form.cleaned_data, actor=get_request_user(request))
    messages.success(request, "The invitation is ready. Copy its link below and send it to one person.")
    return redirect("members", project_id)


@require_POST
def submit_invitation_withdrawal(request: HttpRequest, project_id: int, invitation_id: UUID) -> HttpResponse:
    invitation = get_object_or_404(get_authorized_project(request, project_id).invitations, pk=invitation_id)
    members.withdraw_invitation(invitation, get_request_user(request))
    messages.success(request, "That link no longer works.")
    return redirect("members", project_id)
