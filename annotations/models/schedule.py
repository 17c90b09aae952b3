import calendar
from datetime import time

from django.conf import settings
from django.core.validators import MaxValueValidator
from django.db import models

from linkage.models import Job, Project, Run


class Schedule(models.Model):
    """When a project is refreshed and run, and the limits within which that run is published without an admin."""

    class Frequency(models.TextChoices):
        HOURLY = "hourly", "Every hour"
        DAILY = "daily", "Every day"
        WEEKLY = "weekly", "Every week"

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    is_enabled = models.BooleanField(default=False)
    frequency = models.CharField(max_length=8, choices=Frequency, default=Frequency.WEEKLY)
    weekday = models.PositiveSmallIntegerField(choices=list(enumerate(calendar.day_name)), default=0)
    # In the installation's time zone. An hourly schedule uses only the minute.
    time_of_day = models.TimeField(default=time(3))
    publishes_automatically = models.BooleanField(default=True)
    # Relative to the current result: the first two to the records of each source, and the last to its entities.
    max_shrink_percent = models.PositiveSmallIntegerField(default=20, validators=[MaxValueValidator(100)])
    max_growth_percent = models.PositiveSmallIntegerField(default=50, validators=[MaxValueValidator(10_000)])
    max_regrouped_percent = models.PositiveSmallIntegerField(default=10, validators=[MaxValueValidator(100)])
    email_addresses = models.JSONField(default=list, blank=True)
    next_run_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Schedule of project {self.project_id}"


class ScheduledRun(models.Model):
    """One execution of a schedule. Each stage is a job, and a worker starts the next when it has ended."""

    class Stage(models.TextChoices):
        REFRESH = "refresh", "Refreshing the data"
        RUN = "run", "Matching"
        PUBLISH = "publish", "Publishing"
        WRITE = "write", "Writing back"

    class Status(models.TextChoices):
        RUNNING = "running", "Under way"
        DONE = "done"
        HELD = "held"
        FAILED = "failed"
        CANCELLED = "cancelled"
        SKIPPED = "skipped"

    project = models.ForeignKey(Project, models.CASCADE, related_name="scheduled_runs")
    # Null if the timetable started it.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING, db_index=True)
    stage = models.CharField(max_length=8, choices=Stage, default=Stage.REFRESH)
    # The job of the stage, or null until the stage has started.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    # Why it was held or skipped, or could not start a stage. The error of a job, which may quote a record, stays there.
    reason = models.TextField(blank=True)
    email_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project"], condition=models.Q(status="running"), name="one_running_scheduled_run"
            )
        ]

    def __str__(self) -> str:
        return f"Scheduled run {self.pk}"

    @property
    def message(self) -> str:
        return self.reason or (self.job.error if self.job else "")

    @property
    def is_between_stages(self) -> bool:
        return self.status == self.Status.RUNNING and not (self.job and self.job.active)

    @property
    def needs_attention(self) -> bool:
        return self.status in (self.Status.HELD, self.Status.FAILED)
