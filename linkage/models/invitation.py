import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.core.signing import Signer
from django.db import models
from django.urls import reverse
from django.utils import timezone

from linkage.models.project import Project, Role

INVITATION_LIFETIME = timedelta(days=7)


def get_invitation_signer() -> Signer:
    return Signer(salt="invitation", sep=".")


def compute_invitation_expiry() -> datetime:
    return timezone.now() + INVITATION_LIFETIME


class Invitation(models.Model):
    """A single-use link to join a project. Accepting it deletes the row."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=16, choices=Role, default=Role.ANNOTATOR)
    note = models.CharField(max_length=80, blank=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField(default=compute_invitation_expiry)

    def __str__(self) -> str:
        return f"{self.note} as {self.role}" if self.note else f"as {self.role}"

    def get_absolute_url(self) -> str:
        # Signed, so that a copy of the database is not enough to construct a valid link.
        return reverse("join", args=[get_invitation_signer().sign(self.id.hex)])
