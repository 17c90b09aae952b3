"""Which account an authenticated identity opens.

Only a stored identity selects an existing account. An e-mail address or a username from the provider never does.
"""

import logging
import re

from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from linkage.engine.errors import InputError
from linkage.models import Invitation
from linkage.services.projects import members
from linkage.services.usernames import find_user
from tailor_web.accounts.views import AUTHENTICATION_BACKEND, announce_membership

logger = logging.getLogger(__name__)
# Leaves room for a number within the 150 characters of a username.
MAX_USERNAME_STEM_LENGTH = 140


@transaction.atomic
def complete_authentication(request: HttpRequest, social_login: SocialLogin) -> HttpResponse:
    """`state["data"]` is what the view that started the flow put in the session."""
    flow = social_login.state["data"]
    if "user_id" in flow:
        connect_identity(request, social_login, flow["user_id"])
        return redirect("sso_account")
    invitation = members.find_invitation(flow["invitation"]) if flow["invitation"] else None
    user = social_login.user if social_login.is_existing else create_account(social_login, invitation)
    if not user.is_active:
        raise InputError("This account is deactivated.")
    if invitation and not invitation.project.memberships.filter(user=user).exists():
        members.accept_invitation(invitation, user)
        announce_membership(request, invitation)
    login(request, user, AUTHENTICATION_BACKEND)
    return redirect(social_login.get_redirect_url(request) or "home")


def connect_identity(request: HttpRequest, social_login: SocialLogin, user_id: int) -> None:
    if request.user.pk != user_id:
        raise InputError("You were signed out meanwhile. Sign in with your password, and connect again.")
    if social_login.is_existing and social_login.user != request.user:
        raise InputError("That identity already belongs to another Tailor account.")
    social_login.account.user = request.user
    social_login.account.save()
    logger.info("%s connected single sign-on", request.user)
    messages.success(request, "Single sign-on is connected.")


def create_account(social_login: SocialLogin, invitation: Invitation | None) -> User:
    assert settings.OIDC_PROVIDER
    if invitation is None and not settings.OIDC_PROVIDER.is_sign_up_open:
        raise InputError(
            "No Tailor account is connected to this identity. If you have an account, sign in with its password, and "
            "choose Single sign-on in the menu under your name. If not, ask a project's admin for a new invitation."
        )
    claimed_user = social_login.user
    user = User.objects.create_user(
        choose_username(claimed_user.username or claimed_user.email.partition("@")[0]),
        email=next((address.email for address in social_login.email_addresses if address.verified), ""),
    )
    social_login.account.user = user
    social_login.account.save()
    logger.info("Single sign-on created the account %s", user)
    return user


def choose_username(preferred_username: str) -> str:
    stem = re.sub(r"[^\w.@+-]", "", User.normalize_username(preferred_username))[:MAX_USERNAME_STEM_LENGTH] or "user"
    username, number = stem, 1
    while find_user(username):
        number += 1
        username = f"{stem}-{number}"
    return username
