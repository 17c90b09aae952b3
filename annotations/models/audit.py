from dataclasses import astuple

from django.conf import settings
from django.db import models

from annotations.models.queue import QueuedPair
from linkage.engine.evaluation.audit.strata import Stratum

# The keys under which `Audit.strata` stores the fields of `Stratum`. Audits of 0.1.0 lack the last.
STORED_STRATUM_KEYS = ("zone", "low", "high", "size", "subgroup")


class Audit(models.Model):
    """A sample of one run's candidates, stratified by score. It has strata once it is drawn."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="audits")
    number = models.PositiveIntegerField()
    run = models.ForeignKey("linkage.Run", models.RESTRICT, related_name="+")
    size = models.PositiveIntegerField(help_text="The pairs asked for, extensions included")
    seed = models.PositiveIntegerField()
    strata = models.JSONField(default=list)
    subgrouping = models.JSONField(default=dict, help_text="The `Subgrouping` that it is also stratified by, if any")
    stopped = models.BooleanField(default=False, help_text="Its unanswered pairs have left the queue")
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="audit_number_once")]

    def __str__(self) -> str:
        return f"Audit {self.number}"

    @property
    def labels_file(self) -> str:
        """The project's labels at the time of the draw. The sample excludes those pairs."""
        return f"projects/{self.project_id}/audits/{self.number}.parquet"

    def get_strata(self) -> list[Stratum]:
        return [Stratum(*(stored[key] for key in STORED_STRATUM_KEYS if key in stored)) for stored in self.strata]

    def set_strata(self, strata: list[Stratum]) -> None:
        self.strata = [dict(zip(STORED_STRATUM_KEYS, astuple(stratum), strict=True)) for stratum in strata]


class SampledPair(models.Model):
    audit = models.ForeignKey(Audit, models.CASCADE, related_name="sample", db_index=False)
    pair = models.ForeignKey(QueuedPair, models.CASCADE, related_name="samplings")
    stratum = models.PositiveSmallIntegerField()
    selection_probability = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["audit", "pair"], name="sampled_once")]

    def __str__(self) -> str:
        return f"Pair {self.pair_id} of audit {self.audit_id}"
