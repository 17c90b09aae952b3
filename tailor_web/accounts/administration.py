"""The Accounts page. Only a site admin may act on another person's account; a project's admins never may."""

import logging

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage.views.access import require_site_admin
from linkage.views.responses import build_public_url
from tailor_web.accounts import links
from tailor_web.accounts.forms import AccountForm, LevelForm
from tailor_web.accounts.levels import Level, get_account_level, save_with_level

logger = logging.getLogger(__name__)


def get_other_user_or_404(request: HttpRequest, user_id: int) -> User:
    """Never the requesting user, so the last site admin cannot lock everyone out."""
    return get_object_or_404(User.objects.exclude(pk=require_site_admin(request).pk), pk=user_id)


def show_accounts(request: HttpRequest) -> HttpResponse:
    require_site_admin(request)
    form = AccountForm(request.POST or None)
    if form.is_valid():
        form.instance.set_unusable_password()
        save_with_level(form.instance, form.cleaned_data["level"])
        return show_password_link(request, form.instance)
    users = User.objects.annotate(projects=Count("memberships")).prefetch_related("user_permissions")
    rows = [(user, get_account_level(user)) for user in users.order_by("-is_active", "username")]
    return render(request, "accounts/accounts.html", {"rows": rows, "levels": Level.choices, "form": form})


@require_POST
def change_level(request: HttpRequest, user_id: int) -> HttpResponse:
    account, form = get_other_user_or_404(request, user_id), LevelForm(request.POST)
    if not form.is_valid():
        return HttpResponseBadRequest()
    level = Level(form.cleaned_data["level"])
    save_with_level(account, level)
    logger.info("%s set the account %s to %s", request.user, account, level)
    messages.success(request, f"{account}: {level.label.lower()}.")
    return redirect("accounts")


@require_POST
def create_password_link(request: HttpRequest, user_id: int) -> HttpResponse:
    return show_password_link(request, get_other_user_or_404(request, user_id))


def show_password_link(request: HttpRequest, account: User) -> HttpResponse:
    logger.info("%s made a password link for %s", request.user, account)
    link = build_public_url(request, links.build_password_path(account))
    return render(request, "accounts/password_link.html", {"account": account, "link": link})
