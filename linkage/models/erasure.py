import secrets

from django.conf import settings
from django.db import models
from django.urls import reverse

from linkage.models.job import Job
from linkage.models.project import Project


def generate_digest_key() -> str:
    return secrets.token_hex(32)


class Erasure(models.Model):
    """A request to remove records from everything that a project stores, and afterwards its receipt."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="erasures")
    records = models.JSONField(default=list, help_text="Each [side, record id]. Emptied when `receipt` is written")
    receipt = models.JSONField(default=dict, help_text="Counts of what was removed")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Erasure {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("erasure", args=[self.project_id, self.pk])

    @property
    def status(self) -> str:
        if self.finished_at:
            return "finished"
        return self.job.status if self.job and self.job.active else "failed"

    @property
    def directory(self) -> str:
        """Holds the rewritten files until they replace the stored ones."""
        return f"projects/{self.project_id}/erasures/{self.pk}"


class Blocklist(models.Model):
    """Keyed digests of a project's erased records, by which later uploads omit them.

    The key is the project's own, not the installation's, so that the list still works after an archive import.
    """

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64, default=generate_digest_key)
    entries = models.JSONField(default=list, help_text="Each the fields of an `Identifier`, with a digest as its text")

    def __str__(self) -> str:
        return f"Blocklist of project {self.project_id}"
