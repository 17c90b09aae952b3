"""Versions of a project's annotation guidelines."""

from django.contrib.auth.models import User
from django.db import transaction

from annotations.models import Guideline
from linkage.engine.errors import InputError
from linkage.models import Project
from linkage.services import activity


@transaction.atomic
def publish_guideline(project: Project, user: User, text: str, based_on: int) -> Guideline:
    """Create a version, unless `text` is unchanged. `based_on` is the version that was edited, or 0."""
    latest = project.lock_for_update().guidelines.first()
    if latest and latest.text == text:
        return latest
    if latest and latest.version != based_on:
        raise InputError(
            f"{latest.author} published version {latest.version} while you were writing. Compare, then try again."
        )
    guideline = project.guidelines.create(version=based_on + 1 if latest else 1, text=text, author=user)
    activity.log_activity(project, user, "published guidelines", f"version {guideline.version}")
    return guideline
