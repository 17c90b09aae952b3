from django.db import models

from annotations.models.answers import RulingBatch


class EntityEdit(models.Model):
    """What a user asserted about some records. The rulings of `batch` are derived from it.

    Each record is stored as [side, record id, label hash]. The edit applies to the records whose hash is unchanged.
    """

    class Kind(models.TextChoices):
        MERGE = "merge", "`records` and `other_records` are one entity"
        SPLIT = "split", "`records` are one entity, and `other_records` are not part of it"
        CONFIRM = "confirm", "`records` are one entity"

    batch = models.OneToOneField(RulingBatch, models.CASCADE, related_name="entity_edit")
    kind = models.CharField(max_length=7, choices=Kind)
    records = models.JSONField()
    other_records = models.JSONField(default=list)
    is_remainder_entity = models.BooleanField(default=False, help_text="After a split, `other_records` are one entity")
    data_version = models.TextField(default="", help_text="The datasets for which its rulings were last derived")

    def __str__(self) -> str:
        return f"Entity edit {self.pk}"

    @property
    def record_keys(self) -> list[tuple[str, str]]:
        return [(side, record_id) for side, record_id, _ in self.records + self.other_records]
