from django.conf import settings
from django.db import models
from django.urls import reverse

from annotations.models.answers import RulingBatch


class PatternGroup(models.Model):
    """The open possible matches that had one agreement pattern when a sample of them was drawn."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="pattern_groups")
    number = models.PositiveIntegerField()
    description = models.TextField()
    pair_count = models.PositiveIntegerField()
    sample_size = models.PositiveIntegerField(help_text="The sample is this many first rows of `pairs_file`")
    match = models.BooleanField(null=True, help_text="The label for the pairs outside the sample, once decided")
    batches = models.ManyToManyField(RulingBatch, related_name="+")
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="pattern_group_number_once")]

    def __str__(self) -> str:
        return f"Group {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("pattern_group", args=[self.project_id, self.number])

    @property
    def pairs_file(self) -> str:
        """The pair key and fingerprint of each pair, in random order."""
        return f"projects/{self.project_id}/patterns/{self.number}.parquet"

    @property
    def is_busy(self) -> bool:
        return bool(self.job and self.job.active)
