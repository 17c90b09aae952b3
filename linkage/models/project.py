from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models
from django.urls import reverse

from linkage.engine.data.pair_space import PairSpace
from linkage.models.source import SOURCE_KEYS, Source, build_pair_space, get_cardinality

if TYPE_CHECKING:
    from linkage.models.dataset import Dataset


class Role(models.TextChoices):
    """In ascending order: each role has the permissions of those before it."""

    ANNOTATOR = "annotator"
    ADJUDICATOR = "adjudicator"
    ADMIN = "admin"


class Project(models.Model):
    class Kind(models.TextChoices):
        """Only `LINK` does not compare the records within a source. `DEDUPLICATE` never changes to another kind."""

        DEDUPLICATE = "deduplicate", "Find duplicates in one table"
        LINK = "link", "Link two tables"
        RESOLVE = "resolve", "Combine two or more tables, matching within and across them"

    class Cardinality(models.TextChoices):
        MANY_TO_MANY = "many-to-many", "Either table may hold duplicates"
        ONE_TO_ONE = "one-to-one", "Neither table holds duplicates: a record matches at most one"
        ONE_TO_MANY = "one-to-many", "Only the second table may hold duplicates"

    name = models.CharField(max_length=120)
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.DEDUPLICATE)
    # The `Config` of the next run, without defaults. Omitted fields and rules are inferred from the data.
    config = models.JSONField(default=dict, blank=True)
    # The result that review, entities, measures and downloads all use. It is always a finished run.
    current_run = models.ForeignKey("linkage.Run", models.SET_NULL, null=True, blank=True, related_name="+")
    # Set when retraining is requested during a run, so that one follows that run.
    retraining_due = models.BooleanField(default=False)
    requires_publishing = models.BooleanField(default=False)
    # Set while an erasure rewrites the project, which meanwhile answers no request and starts no job.
    is_erasing = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])

    @property
    def directory(self) -> str:
        return f"projects/{self.pk}"

    @property
    def sides(self) -> list[str]:
        """The keys of the sources, including any that has only a draft."""
        return [source.key for source in self.sources.all()]

    def describe_task(self) -> str:
        """A deduplication to which sources were added is described as combining them."""
        is_combining = self.kind == self.Kind.DEDUPLICATE and len(self.sides) > 1
        return str(self.Kind(self.Kind.RESOLVE if is_combining else self.kind).label)

    @property
    def min_source_count(self) -> int:
        return 1 if self.kind == self.Kind.DEDUPLICATE else 2

    @property
    def default_pair_sources(self) -> tuple[str, str]:
        """The sources of a pair in a URL or a stored file that does not name them. They never change."""
        return SOURCE_KEYS[0], SOURCE_KEYS[self.min_source_count - 1]

    def get_source_settings(self, sources: Sequence[Source]) -> dict[str, Any]:
        """Return the `Config` settings that say which of `sources` are compared and which are duplicate-free."""
        cardinality = get_cardinality(sources)
        needs_list = len(sources) > 1 and cardinality == self.Cardinality.MANY_TO_MANY
        return {
            "cardinality": cardinality,
            "source_names": [],
            "duplicate_free_sources": [source.key for source in sources if needs_list and source.is_duplicate_free],
            "deduplicate": True if len(sources) == 2 and self.kind != self.Kind.LINK else None,
        }

    def build_pair_space(self, datasets: Sequence[Dataset]) -> PairSpace:
        """Return the pair space under the present settings, which may differ from those of a run."""
        settings = self.get_source_settings([dataset.source for dataset in datasets])
        return build_pair_space(settings, [dataset.record_count for dataset in datasets])

    def lock_for_update(self) -> Project:
        """Lock the row until the end of the transaction, and return a fresh instance."""
        # Without `no_key`, PostgreSQL would block inserts of rows that refer to the project, such as votes.
        return Project.objects.select_for_update(no_key=True).get(pk=self.pk)

    def get_current_datasets(self) -> list[Dataset]:
        """Return the latest accepted dataset of each source that has one, or [] while a required source has none."""
        return self._select_latest_datasets(self.datasets.all())

    def get_review_datasets(self) -> list[Dataset]:
        """Return the datasets that labels refer to: as `get_current_datasets`, but without held versions."""
        return self._select_latest_datasets(self.datasets.filter(is_held=False))

    def _select_latest_datasets(self, versions: models.QuerySet[Dataset]) -> list[Dataset]:
        latest = {dataset.side: dataset for dataset in versions.exclude(version=None).order_by("version")}
        datasets = [latest[key] for key in takewhile(latest.__contains__, SOURCE_KEYS)]
        return datasets if len(datasets) >= self.min_source_count else []


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership_per_person")]

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"

    def has_role(self, role: str) -> bool:
        """Whether the member has `role` or a higher one."""
        return Role.values.index(self.role) >= Role.values.index(role)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)

    @property
    def is_adjudicator(self) -> bool:
        return self.has_role(Role.ADJUDICATOR)
