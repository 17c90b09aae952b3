from django.apps import apps
from django.conf import settings
from django.db import models


class JobQuerySet(models.QuerySet["Job"]):
    def startable(self) -> JobQuerySet:
        """The queued jobs, except those of a project that an erasure has closed."""
        closed_projects = apps.get_model("linkage", "Project").objects.filter(is_erasing=True)
        return self.filter(status=Job.Status.QUEUED).exclude(project__in=closed_projects)


class Job(models.Model):
    """A background task. This row is authoritative; a Celery message carries only its id."""

    class Status(models.TextChoices):
        QUEUED = "queued", "Waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Queue(models.TextChoices):
        SHORT = "short"
        LONG = "long"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    project = models.ForeignKey("linkage.Project", models.CASCADE, null=True, related_name="jobs")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    function = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.LONG)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    stage = models.CharField(max_length=200, blank=True)
    fraction = models.FloatField(default=0)
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    def __str__(self) -> str:
        return f"job {self.pk} ({self.function})"

    @property
    def active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def done(self) -> bool:
        return self.status == self.Status.DONE


class Worker(models.Model):
    """A worker process, and when it last reached both the database and the broker."""

    name = models.CharField(max_length=300, primary_key=True)
    heartbeat_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
