from django.conf import settings
from django.db import models

from linkage.engine.entities.merge_settings import MergeSettings
from linkage.models.dataset import OnDatasets
from linkage.models.job import Job
from linkage.models.project import Project
from linkage.models.run import Run


class Grouping(OnDatasets):
    """An entity snapshot: the project's entities under one run and one label state.

    Its tables are files in `folder`. Its ids derive from the previous snapshot's, so the latest is never deleted.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="groupings")
    number = models.PositiveIntegerField()
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    labels_stamp = models.CharField(max_length=32)
    folder = models.CharField(max_length=255)
    next_id = models.BigIntegerField()
    counts = models.JSONField()
    # Set while it is a rollback point. See `services.runs.rollback_points`.
    replaced_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_grouping_per_number")]

    def __str__(self) -> str:
        return f"Entity snapshot {self.number}"


class MergeRules(models.Model):
    """The stored form of a project's `MergeSettings`."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    by_column = models.JSONField(default=dict)
    groups = models.JSONField(default=list)
    date_column = models.TextField(blank=True)
    source_column = models.TextField(blank=True)
    sources = models.JSONField(default=list, help_text="Best first")

    def __str__(self) -> str:
        return f"Merge rules of project {self.project_id}"

    @property
    def settings(self) -> MergeSettings:
        return MergeSettings(
            columns=self.by_column,
            groups=self.groups,
            date_column=self.date_column,
            source_column=self.source_column,
            sources=self.sources,
        )


class Override(models.Model):
    """A value of a merged record that a user chose: that of the record with `side` and `key`, or else `value`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="overrides")
    entity_id = models.BigIntegerField(help_text="The entity's id when the value was chosen")
    records = models.JSONField(default=list, help_text="The entity's records at that time, as [side, record id]")
    column = models.TextField()
    value = models.TextField(blank=True)
    side = models.CharField(max_length=1, blank=True)
    key = models.TextField(blank=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)
    cleared_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Override in entity {self.entity_id}"

    @property
    def record_keys(self) -> list[tuple[str, str]]:
        return [(side, record_id) for side, record_id in self.records]


class Download(models.Model):
    """An exported table. A large one is built by a job."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="downloads")
    kind = models.CharField(max_length=20)
    title = models.TextField()
    format = models.CharField(max_length=8)
    file = models.CharField(max_length=255)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.title} ({self.format.upper()})"

    @property
    def is_ready(self) -> bool:
        return self.job is None or self.job.done


class LookupIndex(models.Model):
    """The index that look-up searches. Runs with equal datasets and fields share it; `stamp` is their digest."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    stamp = models.CharField(max_length=32)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Look-up index of project {self.project_id}"
