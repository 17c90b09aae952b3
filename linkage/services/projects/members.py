"""Memberships and invitations. Nothing here modifies an existing account, which project admins may not do."""

from django.contrib.auth.models import User
from django.core.signing import BadSignature
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from linkage import hooks
from linkage.engine.errors import InputError
from linkage.models import Invitation, Membership, Project, Role
from linkage.models.invitation import get_invitation_signer
from linkage.services import activity


def add_membership(project: Project, user: User, role: str, actor: User) -> None:
    with transaction.atomic():
        _, is_created = Membership.objects.get_or_create(project=project, user=user, defaults={"role": role})
        if not is_created:
            raise InputError(f"{user.username} is already a member.")
        activity.log_activity(project, actor, "added a member", f"{user.username} as {role}")
    hooks.notify_project_change(project)


def change_role(membership: Membership, role: str, actor: User) -> None:
    with transaction.atomic():
        if role != Role.ADMIN:
            revoke_admin_rights(membership)
        Membership.objects.filter(pk=membership.pk).update(role=role)
        activity.log_activity(membership.project, actor, "changed a role", f"{membership.user.username} to {role}")
    hooks.notify_project_change(membership.project)


def remove_membership(membership: Membership, actor: User) -> None:
    """Votes and rulings refer to the account, so they are retained."""
    with transaction.atomic():
        revoke_admin_rights(membership)
        membership.delete()
        activity.log_activity(membership.project, actor, "removed a member", membership.user.username)
    hooks.notify_project_change(membership.project)


def revoke_admin_rights(membership: Membership) -> None:
    project = membership.project
    # The row locks stop two admins from removing each other concurrently.
    admins = project.memberships.select_for_update().filter(role=Role.ADMIN, user__is_active=True).order_by("pk")
    if list(admins) == [membership]:
        raise InputError("A project needs an admin. Make someone else an admin first.")
    withdraw_visible_invitations(membership)


def withdraw_visible_invitations(membership: Membership) -> None:
    """An admin can read every open invitation's link, and could rejoin through any of them after losing the role."""
    if membership.role == Role.ADMIN:
        membership.project.invitations.all().delete()


@transaction.atomic
def create_invitation(project: Project, role: str, note: str, actor: User) -> Invitation:
    invitation = Invitation.objects.create(project=project, role=role, note=note, created_by=actor)
    activity.log_activity(project, actor, "made an invitation", str(invitation))
    return invitation


@transaction.atomic
def withdraw_invitation(invitation: Invitation, actor: User) -> None:
    activity.log_activity(invitation.project, actor, "withdrew an invitation", str(invitation))
    invitation.delete()


def get_open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now(), created_by__is_active=True)


def find_invitation(token: str) -> Invitation | None:
    try:
        return get_open_invitations().filter(pk=get_invitation_signer().unsign(token)).first()
    except BadSignature:
        return None


def accept_invitation(invitation: Invitation, user: User) -> None:
    """Add `user`, which may be an unsaved account, to the project and delete the invitation."""
    with transaction.atomic():
        deleted_count, _ = get_open_invitations().filter(pk=invitation.pk).delete()
        if not deleted_count:
            raise InputError("This invitation has just been used.")
        if user.pk is None:
            user.save()
        Membership.objects.get_or_create(project=invitation.project, user=user, defaults={"role": invitation.role})
        activity.log_activity(invitation.project, user, "joined by invitation", str(invitation))
    hooks.notify_project_change(invitation.project)
