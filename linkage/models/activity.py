from django.conf import settings
from django.db import models


class Activity(models.Model):
    """One entry of a project's activity log."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="activities")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=100)
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["project", "-id"])]

    def __str__(self) -> str:
        return self.action
