"""Sign-up and passwords: the first admin, invitations and password links."""

from typing import Any

from axes.utils import reset as reset_failed_attempts
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from linkage.engine.errors import InputError
from linkage.models import Invitation
from linkage.services.projects import members
from tailor_web.accounts import forms, links
from tailor_web.accounts.levels import Level, save_with_level

AUTHENTICATION_BACKEND = "django.contrib.auth.backends.ModelBackend"


def render_expired_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/link_expired.html", status=410)


@login_not_required
def create_first_admin(request: HttpRequest, token: str) -> HttpResponse:
    if not links.is_valid_first_admin_token(token):
        return render_expired_link(request)
    form = forms.SignUpForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/first_admin.html", {"form": form})
    user = form.save(commit=False)
    save_with_level(user, Level.SITE_ADMIN)
    login(request, user, AUTHENTICATION_BACKEND)
    return redirect("home")


@login_not_required
def accept_invitation_link(request: HttpRequest, token: str) -> HttpResponse:
    invitation = members.find_invitation(token)
    if invitation is None:
        return render_expired_link(request)
    # An admin who opens the link to check it must not use it up.
    is_member = request.user.is_authenticated and invitation.project.memberships.filter(user=request.user).exists()
    form = forms.SignUpForm(request.POST or None)
    if request.method != "POST" or is_member or not (request.user.is_authenticated or form.is_valid()):
        return render(request, "accounts/join.html", {"invitation": invitation, "form": form, "is_member": is_member})
    user = request.user if request.user.is_authenticated else form.save(commit=False)
    try:
        members.accept_invitation(invitation, user)
    except InputError:
        return render_expired_link(request)
    login(request, user, AUTHENTICATION_BACKEND)
    announce_membership(request, invitation)
    return redirect("home")


def announce_membership(request: HttpRequest, invitation: Invitation) -> None:
    messages.success(request, f"You have joined {invitation.project} as an {invitation.role}.")


class PasswordChange(SuccessMessageMixin, auth_views.PasswordChangeView):
    form_class = forms.PasswordChangeForm
    template_name = "accounts/password.html"
    success_url = reverse_lazy("home")
    success_message = "Your password is changed, and you are signed out everywhere else."


class PasswordSet(SuccessMessageMixin, auth_views.PasswordResetConfirmView):
    form_class = forms.SetPasswordForm
    template_name = "accounts/password.html"
    success_url = reverse_lazy("home")
    success_message = "Your password is set."
    post_reset_login = True
    post_reset_login_backend = AUTHENTICATION_BACKEND

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None

    def form_valid(self, form: Any) -> HttpResponse:
        reset_failed_attempts(username=form.user.username)
        return super().form_valid(form)

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        return super().render_to_response(context, **options) if self.validlink else render_expired_link(self.request)
