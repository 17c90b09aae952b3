"""The name studio. Everything in it belongs to one user, and to no project."""

from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse

from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.names.config import MatchConfig


class OwnedItem(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name


class ComputedItem(OwnedItem):
    """An item that a job computes, with files in its own directory. The job writes `result` last."""

    token = models.UUIDField(default=uuid4)
    result = models.JSONField(default=dict)
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")

    url_name: str

    class Meta(OwnedItem.Meta):
        abstract = True

    def get_absolute_url(self) -> str:
        return reverse(self.url_name, args=[self.pk])

    @property
    def directory(self) -> str:
        return f"studio/{self.token.hex}"


class ConfiguredItem(models.Model):
    """Stores a copy of a match configuration, which later edits to the original do not affect."""

    settings = models.JSONField(default=dict)

    class Meta:
        abstract = True

    @property
    def config(self) -> MatchConfig:
        return MatchConfig.model_validate(self.settings)


class MatchConfiguration(OwnedItem, ConfiguredItem):
    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="match_configuration_name_once")]

    def get_absolute_url(self) -> str:
        return reverse("studio_configuration", args=[self.pk])


class GoldFile(ComputedItem):
    """A file of name pairs. `project` is where its unlabelled pairs are queued for review, if anywhere."""

    url_name = "studio_gold_file"
    project = models.ForeignKey("linkage.Project", models.SET_NULL, null=True, related_name="+")


class NameEvaluation(ComputedItem, ConfiguredItem):
    """`name` is the name of the evaluated configuration."""

    url_name = "studio_evaluation"
    gold_file = models.ForeignKey(GoldFile, models.CASCADE, related_name="evaluations")

    @property
    def counts(self) -> ConfusionMatrix | None:
        return ConfusionMatrix(**self.result["counts"]) if self.result else None


class Tuning(ComputedItem, ConfiguredItem):
    """`name` and `settings` are those of the initial configuration."""

    url_name = "studio_tuning"
    gold_file = models.ForeignKey(GoldFile, models.CASCADE, related_name="tunings")
    tuned = models.ForeignKey(MatchConfiguration, models.SET_NULL, null=True, related_name="tunings")


class NameList(ComputedItem):
    url_name = "studio_name_list"
    entity_type = models.CharField(max_length=12)


class BatchSearch(ComputedItem, ConfiguredItem):
    """A file of names searched against a list."""

    url_name = "studio_batch_search"
    name_list = models.ForeignKey(NameList, models.CASCADE, related_name="searches")
