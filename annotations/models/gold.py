from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse

from annotations.models.answers import RulingBatch


class GoldSet(models.Model):
    """A project's labels, with their records, votes and rulings, as of one moment. It is immutable."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="gold_sets")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=120, blank=True)
    label_count = models.PositiveIntegerField(default=0)
    match_count = models.PositiveIntegerField(default=0)
    columns = models.JSONField(default=dict, help_text='The records\' columns: {"a": [...], "b": [...]}')
    method = models.TextField(blank=True, help_text="The note of method, which is written last")
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="gold_set_number_once")]

    def __str__(self) -> str:
        return f"Gold set {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("gold_set", args=[self.project_id, self.number])

    @property
    def directory(self) -> str:
        return f"projects/{self.project_id}/gold/{self.number}"


class LabelImport(models.Model):
    """A file of labels. It is read, its conflicts are shown, and only then is it applied, as rulings."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="label_imports")
    name = models.CharField(max_length=255)
    token = models.UUIDField(default=uuid4, help_text="Names its folder")
    held_out = models.BooleanField(default=False, help_text="All its labels are for measuring only")
    counts = models.JSONField(default=dict, help_text="Its pairs by what importing does to them; empty until read")
    applied_at = models.DateTimeField(null=True)
    overruled = models.BooleanField(default=False, help_text="The file won its conflicts with the project")
    batches = models.ManyToManyField(RulingBatch, related_name="+")
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("label_import", args=[self.project_id, self.pk])

    @property
    def directory(self) -> str:
        return f"projects/{self.project_id}/imports/{self.token.hex}"
