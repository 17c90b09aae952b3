from functools import cached_property
from operator import attrgetter

from django.conf import settings
from django.db import models
from django.urls import reverse

from linkage.models.project import Project
from linkage.models.source import SOURCE_KEYS, Source, validate_source_key


class DatasetManager(models.Manager["Dataset"]):
    def get_queryset(self) -> models.QuerySet[Dataset]:
        return super().get_queryset().select_related("source")


class Dataset(models.Model):
    """One uploaded version of a source. Until it is accepted it is a draft: it has no version and can be reparsed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    side = models.CharField(max_length=1, validators=[validate_source_key])
    source = models.ForeignObject(Source, models.DO_NOTHING, ["project", "side"], ["project", "key"], related_name="+")
    version = models.PositiveIntegerField(null=True)
    # New runs use a held version, but review and labels do not until a run on it becomes the current result.
    is_held = models.BooleanField(default=False)
    name = models.CharField(max_length=255)
    size = models.BigIntegerField(default=0)
    # Names in storage. Readers may cache by name: only an erasure changes a stored file, and it clears the caches.
    upload_file = models.CharField(max_length=255)
    records_file = models.CharField(max_length=255, blank=True)
    # The `ReadOptions` and the id column that the user selected, and the `ReadOptions` that were applied.
    read_options = models.JSONField(default=dict)
    read_as = models.JSONField(default=dict)
    sheet_names = models.JSONField(default=list)
    id_column = models.TextField(blank=True)
    columns = models.JSONField(default=list)
    record_count = models.PositiveIntegerField(default=0)
    # The records that were erased from it, or omitted from its upload because they had been erased before.
    erased_count = models.PositiveIntegerField(default=0)
    is_original_replaced = models.BooleanField(default=False)
    profile = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    # The error that prevents accepting the draft with its current read options.
    problem = models.TextField(blank=True)
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = DatasetManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "side", "version"], name="one_dataset_per_version")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.project_id, self.pk])

    @property
    def source_index(self) -> int:
        return SOURCE_KEYS.index(self.side)

    @property
    def title(self) -> str:
        """What pages call the source: its name if it has one, or else the file's."""
        return self.source.name or self.name

    @property
    def compared_columns(self) -> list[str]:
        return [column for column in self.columns if column != self.id_column]


class OnDatasets(models.Model):
    """Abstract base of results that are derived from one dataset of each source."""

    input_datasets = models.ManyToManyField(Dataset, related_name="%(class)ss")

    class Meta:
        abstract = True

    @cached_property
    def datasets(self) -> list[Dataset]:
        """The datasets in source order."""
        return sorted(self.input_datasets.all(), key=attrgetter("side"))


class Truth(models.Model):
    """The uploaded ground truth: all true pairs. It is used for evaluation only."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="truth")
    name = models.CharField(max_length=255)
    pairs_file = models.CharField(max_length=255)
    pair_count = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name
