from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple, Self

from django.core.validators import RegexValidator
from django.db import models

from linkage.engine.data.pair_space import PairSpace

# A source's key is the letter at its position, so keys sort in source order.
SOURCE_KEYS = tuple(ascii_lowercase)
validate_source_key = RegexValidator(r"^[a-z]\Z")
CARDINALITY_FLAGS = {"many-to-many": (False, False), "one-to-many": (True, False), "one-to-one": (True, True)}


class Source(models.Model):
    """One input table of a project. Its versions are the datasets whose `side` is its `key`."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="sources")
    key = models.CharField(max_length=1, validators=[validate_source_key])
    name = models.CharField(max_length=60, blank=True)
    is_duplicate_free = models.BooleanField(default=False)

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_source_per_key")]

    def __str__(self) -> str:
        """What downloads call the source."""
        return self.name or self.key

    @property
    def position(self) -> int:
        return SOURCE_KEYS.index(self.key)


class PairKey(NamedTuple):
    """Identifies a pair in every run and dataset version. In a stored key, the smaller (source, id) comes first."""

    source_a: str
    key_a: str
    source_b: str
    key_b: str

    @classmethod
    def from_record_keys(cls, left: tuple[str, str], right: tuple[str, str]) -> Self:
        return cls(*min(left, right), *max(left, right))

    @property
    def record_keys(self) -> tuple[tuple[str, str], tuple[str, str]]:
        return (self.source_a, self.key_a), (self.source_b, self.key_b)


def describe_initial_sources(project_kind: str, cardinality: str) -> list[dict[str, Any]]:
    """Return the fields of the sources that a project starts with. `cardinality` applies only to two."""
    flags = [False] if project_kind == "deduplicate" else CARDINALITY_FLAGS[cardinality]
    return [{"key": key, "is_duplicate_free": flag} for key, flag in zip(SOURCE_KEYS, flags, strict=False)]


def get_cardinality(sources: Sequence[Source]) -> str:
    """Return the cardinality that describes two sources, and many-to-many where none does."""
    flags = tuple(source.is_duplicate_free for source in sources)
    return next((name for name, expected in CARDINALITY_FLAGS.items() if expected == flags), "many-to-many")


def build_pair_space(settings: dict[str, Any], record_counts: Sequence[int]) -> PairSpace:
    """`settings` is a dumped `Config`, or the result of `Project.get_source_settings`."""
    duplicate_free_indices = [SOURCE_KEYS.index(key) for key in settings.get("duplicate_free_sources", [])]
    return PairSpace.from_record_counts(
        record_counts, settings["cardinality"], duplicate_free_indices, settings.get("deduplicate")
    )
