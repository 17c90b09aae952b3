import uuid
from typing import Any

from django.conf import settings
from django.db import models

from annotations.models.policy import Guideline
from annotations.models.queue import QueuedPair


class Answer(models.TextChoices):
    MATCH = "match", "Match"
    NON_MATCH = "non_match", "Not a match"
    UNSURE = "unsure", "Unsure"
    SKIP = "skip", "Skipped"
    WITHDRAWN = "withdrawn", "Undone"


SUBSTANTIVE_ANSWERS = (Answer.MATCH, Answer.NON_MATCH, Answer.UNSURE)


class RulingOrigin(models.TextChoices):
    ADJUDICATION = "adjudication", "Adjudication"
    IMPORT = "import", "Import"
    ENTITY_EDIT = "entity_edit", "Entity edit"
    PATTERN = "pattern", "Pattern"
    IMPLIED = "implied", "Implied"


# No user examined the pair of such a ruling. Its label constrains the entities, but is never training or gold data.
INFERRED_ORIGINS = (RulingOrigin.PATTERN, RulingOrigin.IMPLIED)


class AbstractAnswer(models.Model):
    """The fields that votes and rulings share. Rows are append-only."""

    values = models.JSONField(help_text='The values seen: {"a": {column: value}, "b": {column: value}}')
    fingerprint = models.TextField()
    guideline = models.ForeignKey(Guideline, models.RESTRICT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


# The one definition of an effective vote and of an effective ruling, for the ORM and for raw SQL. Each placeholder
# stands for a column. PostgreSQL estimates one row for a plain comparison of the fingerprints, and then joins further
# tables in quadratic time.
_HAS_CURRENT_FINGERPRINT_SQL = "CASE WHEN {fingerprint} = {pair__fingerprint} THEN TRUE ELSE FALSE END"
IS_EFFECTIVE_VOTE_SQL = (
    f"{_HAS_CURRENT_FINGERPRINT_SQL} AND {{answer}} <> '{Answer.WITHDRAWN}' "
    "AND NOT EXISTS (SELECT 1 FROM annotations_vote later WHERE later.replaces_id = {id})"
)
IS_EFFECTIVE_RULING_SQL = f"{_HAS_CURRENT_FINGERPRINT_SQL} AND {{batch__undone_at}} IS NULL"


class SqlCondition(models.Func):
    """A filter given as SQL, in which each of `field_names` is a placeholder for the column of that field."""

    def __init__(self, sql: str, *field_names: str) -> None:
        super().__init__(*field_names, output_field=models.BooleanField())
        self.sql, self.field_names = sql, field_names

    def as_sql(self, compiler: Any, *args: Any, **kwargs: Any) -> tuple[str, tuple[()]]:
        columns = (compiler.compile(column)[0] for column in self.get_source_expressions())
        return f"({self.sql.format_map(dict(zip(self.field_names, columns, strict=True)))})", ()


class VoteQuerySet(models.QuerySet["Vote"]):
    def effective(self) -> VoteQuerySet:
        """Each user's latest vote or skip on the current content of a pair, unless it was undone."""
        return self.filter(SqlCondition(IS_EFFECTIVE_VOTE_SQL, "id", "answer", "fingerprint", "pair__fingerprint"))


class Vote(AbstractAnswer):
    """One user's answer. Revising or undoing it adds a vote that replaces it."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="votes", db_index=False)
    pair = models.ForeignKey(QueuedPair, models.CASCADE, related_name="votes")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    answer = models.CharField(max_length=9, choices=Answer)
    note = models.TextField(blank=True)
    replaces = models.OneToOneField("self", models.CASCADE, null=True, blank=True, related_name="replaced_by")
    token = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Makes a repeated request save once")
    task_token = models.UUIDField(null=True, blank=True, help_text="Shared by the votes that one answer gave")
    seconds = models.FloatField(null=True, blank=True, help_text="How long the pair was on screen")

    objects = VoteQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["pair", "user", "fingerprint"], condition=models.Q(replaces=None), name="one_vote_each"
            )
        ]
        # `answer` and `replaces` make this a covering index for counting a user's votes.
        indexes = [
            models.Index(fields=["project", "user", "id", "answer", "replaces"], name="votes_by_person"),
            models.Index(fields=["task_token"], condition=models.Q(task_token__isnull=False), name="task_votes"),
        ]

    def __str__(self) -> str:
        return f"Vote {self.pk}"


class RulingBatch(models.Model):
    """Rulings that were made together and are undone together."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="ruling_batches")
    # Null for an implied label.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    source = models.CharField(max_length=12, choices=RulingOrigin)
    note = models.TextField(blank=True)
    token = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Makes a repeated request save once")
    created_at = models.DateTimeField(auto_now_add=True)
    is_from_api = models.BooleanField(default=False, help_text="The API may undo only the batches that it made")
    undone_at = models.DateTimeField(null=True, blank=True)
    undone_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.get_source_display()} {self.pk}"


class RulingQuerySet(models.QuerySet["Ruling"]):
    def effective(self) -> RulingQuerySet:
        """Rulings on the current content of a pair that were not undone. Of several on one pair, the last decides."""
        condition = SqlCondition(IS_EFFECTIVE_RULING_SQL, "fingerprint", "pair__fingerprint", "batch__undone_at")
        return self.filter(condition).order_by("batch", "id")

    def inferred(self) -> RulingQuerySet:
        """Effective rulings of `INFERRED_ORIGINS` that decide their pair, since no later batch supersedes them."""
        later_rulings = Ruling.objects.filter(pair=models.OuterRef("pair"), batch__gt=models.OuterRef("batch"))
        return self.effective().filter(~models.Exists(later_rulings.effective()), batch__source__in=INFERRED_ORIGINS)


class Ruling(AbstractAnswer):
    """An answer that takes precedence over votes. `match` is null for the ruling “cannot tell”."""

    batch = models.ForeignKey(RulingBatch, models.CASCADE, related_name="rulings")
    pair = models.ForeignKey(QueuedPair, models.CASCADE, related_name="rulings")
    match = models.BooleanField(null=True, blank=True)

    objects = RulingQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Ruling {self.pk}"
