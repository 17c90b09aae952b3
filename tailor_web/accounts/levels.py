"""What an account may do outside the projects that it belongs to."""

from django.contrib.auth.models import Permission, User
from django.db import models, transaction

from linkage import hooks
from linkage.services.projects.members import withdraw_visible_invitations


class Level(models.TextChoices):
    MEMBER = "member", "Member"
    CREATOR = "creator", "Project creator"
    SITE_ADMIN = "site_admin", "Site admin"
    DEACTIVATED = "deactivated", "Deactivated"


def get_account_level(user: User) -> Level:
    if not user.is_active:
        return Level.DEACTIVATED
    if user.is_superuser:
        return Level.SITE_ADMIN
    return (
        Level.CREATOR
        if any(permission.codename == "add_project" for permission in user.user_permissions.all())
        else Level.MEMBER
    )


@transaction.atomic
def save_with_level(user: User, level: str) -> None:
    user.is_active = level != Level.DEACTIVATED
    user.is_superuser = level == Level.SITE_ADMIN
    user.save()
    create_projects = Permission.objects.filter(content_type__app_label="linkage", codename="add_project")
    user.user_permissions.set(create_projects if level == Level.CREATOR else [])
    for membership in user.memberships.select_related("project"):
        if not user.is_active:
            withdraw_visible_invitations(membership)
        hooks.notify_project_change(membership.project)
