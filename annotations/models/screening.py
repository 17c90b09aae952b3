from django.db import models

from linkage.engine.screening.hits import DEFAULT_THRESHOLD


class Screening(models.Model):
    """Makes a project's scored pairs a hit list. The decisions on hits are ordinary rulings."""

    project = models.OneToOneField("linkage.Project", models.CASCADE, related_name="screening")
    reference_side = models.CharField(max_length=1, help_text="The source that the others are screened against")
    threshold = models.FloatField(default=DEFAULT_THRESHOLD, help_text="The lowest probability of a hit")

    def __str__(self) -> str:
        return f"Screening of project {self.project_id}"
