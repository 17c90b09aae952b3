from django.db import models

from linkage.models import Job, Project


class ChangeFeed(models.Model):
    """The recorded state of a project's change feed, whose tables are in `directory`. The first read creates it."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    # It counts the writes. A writer commits only if the generation is still the one that it read.
    generation = models.PositiveIntegerField(default=0)
    directory = models.CharField(max_length=255, blank=True)
    # The digest of the inputs of the recorded entities. It is empty until the first recording, and after an erasure.
    digest = models.CharField(max_length=32, blank=True)
    # Entities that had a record erased since the last recording.
    erased_entity_ids = models.JSONField(default=list)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Change feed of project {self.project_id}"
