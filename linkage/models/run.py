from collections.abc import Sequence
from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse

from linkage.engine.data.pair_space import PairSpace
from linkage.models.dataset import Dataset, OnDatasets
from linkage.models.job import Job
from linkage.models.project import Project
from linkage.models.source import build_pair_space


class Configuration(models.Model):
    """A saved, named `Config`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="configurations")
    name = models.CharField(max_length=120)
    config = models.JSONField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_configuration_per_name")]

    def __str__(self) -> str:
        return self.name


class Experiment(models.Model):
    """Runs on the same data and labels that differ in one layer."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    name = models.CharField(max_length=120)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("experiment", args=[self.project_id, self.pk])


class RunQuerySet(models.QuerySet["Run"]):
    def finished(self) -> RunQuerySet:
        return self.exclude(finished_at=None)

    def held(self) -> RunQuerySet:
        return self.finished().filter(is_held=True)

    def on_datasets(self, datasets: Sequence[Dataset]) -> RunQuerySet:
        runs = self.exclude(input_datasets__side__gt=datasets[-1].side)
        for dataset in datasets:
            runs = runs.filter(input_datasets=dataset)
        return runs

    def active(self) -> RunQuerySet:
        return self.filter(finished_at=None, job__status__in=Job.ACTIVE)


class Run(OnDatasets):
    """One execution of the pipeline on frozen datasets, configuration and labels. A finished run has outputs.

    Old retrainings are deleted. A model that needs a run's files refers to it with RESTRICT to prevent that.
    """

    class Purpose(models.TextChoices):
        MATCHING = "matching"
        RETRAINING = "retraining"
        EXPERIMENT = "experiment"

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    # A retraining has the number of the run that it continues.
    number = models.PositiveIntegerField()
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.MATCHING)
    name = models.CharField(max_length=160, blank=True)
    # A held run does not become the current result when it finishes, but when it is published.
    is_held = models.BooleanField(default=False)
    experiment = models.ForeignKey(Experiment, models.SET_NULL, null=True, related_name="runs")
    # The requested `Config`, and the same with the inferred fields and rules filled in.
    requested = models.JSONField(default=dict)
    config = models.JSONField(default=dict)
    label_count = models.PositiveIntegerField(default=0)
    # The directory of the comparison vectors, which runs share. See `services.runs.comparison_store`.
    evidence_folder = models.CharField(max_length=255, blank=True)
    updates = models.JSONField(default=list)
    # For an incremental update, the run whose scores and clusters were retained for unaffected records.
    updated_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    summary = models.JSONField(default=dict)
    # An experiment's runs share a job, which continues when one of them fails.
    error = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = RunQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Run {self.number}" + (" (retrained)" if self.purpose == self.Purpose.RETRAINING else "")

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.project_id, self.url_segment])

    @cached_property
    def pair_space(self) -> PairSpace:
        return build_pair_space(self.requested, [dataset.record_count for dataset in self.datasets])

    @property
    def url_segment(self) -> int | str:
        """The run's URL segment. A retraining may be deleted while its page is open, so the latest is "current"."""
        is_current_retraining = self.purpose == self.Purpose.RETRAINING and self.project.current_run_id == self.pk
        return "current" if is_current_retraining else self.pk

    @property
    def status(self) -> str:
        """An unfinished run takes its status from its job, so that it does not stay running after a worker dies."""
        if self.finished_at:
            return Job.Status.DONE
        if self.error:
            return Job.Status.FAILED
        return self.job.status if self.job and not self.job.done else Job.Status.CANCELLED

    @property
    def directory(self) -> str:
        return f"projects/{self.project_id}/runs/{self.pk}"
