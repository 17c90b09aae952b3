import uuid
from typing import TYPE_CHECKING

from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.models.functions import Greatest

from linkage.models.source import PairKey, validate_source_key

if TYPE_CHECKING:
    from annotations.models.answers import Vote

# The fingerprint of a pair with a record that the current datasets lack.
MISSING_RECORD_FINGERPRINT = "gone"


class Purpose(models.IntegerChoices):
    """The names appear in downloads. `KNOWN` marks a control pair."""

    REVIEW = 0, "Review"
    AUDIT = 1, "Accuracy audit"
    NAME = 2, "Name pair"
    KNOWN = 3, "Known answer"


class Status(models.IntegerChoices):
    """The open statuses come first, in order of priority, so that one index range scan finds the next pair."""

    STARTED = 0, "Started"
    WAITING = 1, "Waiting"
    DISPUTED = 2, "Waiting for a ruling"
    SETTLED = 3, "Settled"
    UNDECIDED = 4, "Ruled impossible to tell"
    RETIRED = 5, "No longer asked"


OPEN_STATUSES = (Status.STARTED, Status.WAITING)


class Dispute(models.TextChoices):
    SPLIT = "split", "Votes differ"
    UNSURE = "unsure", "Marked unsure"
    SKIPPED = "skipped", "Nobody left to ask"


class RequestedBy(models.IntegerChoices):
    """Who queued a pair. A run withdraws only the pairs that a run queued."""

    NOBODY = 0
    RUN = 1
    REQUEST = 2


class CalibrationRound(models.Model):
    """Review pairs that every annotator answers first. Their votes are aggregated when the round closes."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="calibration_rounds")
    created_at = models.DateTimeField(auto_now_add=True)
    closed_at = models.DateTimeField(null=True, blank=True)
    is_annotators_only = models.BooleanField(default=False, help_text="It waits for no adjudicator or admin")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project"], condition=models.Q(closed_at=None), name="one_open_round")
        ]

    def __str__(self) -> str:
        return f"Calibration round {self.pk}"


class QueuedPairQuerySet(models.QuerySet["QueuedPair"]):
    def prefetch_effective_votes(self) -> QueuedPairQuerySet:
        """Sets `effective_votes` on each pair."""
        votes = apps.get_model("annotations", "Vote").objects.effective().select_related("user").order_by("pk")
        return self.prefetch_related(models.Prefetch("votes", votes, "effective_votes"))

    def count_missing_votes(self, votes_needed: int) -> int:
        """Count the votes that the started pairs lack: at least one each, even if their voters have left."""
        missing_votes = models.Sum(Greatest(votes_needed - models.F("votes_counted"), 1), default=0)
        return self.filter(status=Status.STARTED).aggregate(count=missing_votes)["count"]


class QueuedPair(models.Model):
    """A pair that is queued or was answered. It refers to record ids, so it outlives runs and dataset versions.

    `status`, `dispute`, `match`, `votes_counted` and `complete` are derived from the votes and rulings.
    `services.review.status.update_pair_status` recomputes them in the transaction of every vote and ruling.
    """

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="queued_pairs", db_index=False)
    purpose = models.SmallIntegerField(choices=Purpose, default=Purpose.REVIEW)
    # The fields of `PairKey`. A name pair has only key_a.
    source_a = models.CharField(max_length=1, default="a", validators=[validate_source_key])
    key_a = models.TextField()
    source_b = models.CharField(max_length=1, default="a", validators=[validate_source_key])
    key_b = models.TextField()
    own_values = models.JSONField(null=True, blank=True, help_text='A name pair\'s values: {"a": {...}, "b": {...}}')
    expected = models.BooleanField(null=True, blank=True, help_text="The right answer to a known-answer pair")
    calibration = models.ForeignKey(
        CalibrationRound, models.SET_NULL, null=True, blank=True, related_name="pairs", db_index=False
    )
    asked_by = models.SmallIntegerField(choices=RequestedBy, default=RequestedBy.REQUEST)
    position = models.IntegerField(default=0)
    fingerprint = models.TextField(db_default="", default="", help_text="Only answers given on this content count")
    stale_match = models.BooleanField(null=True, blank=True, help_text="The label from before a record changed")

    status = models.SmallIntegerField(choices=Status, default=Status.WAITING)
    dispute = models.CharField(max_length=8, choices=Dispute, blank=True, db_default="", default="")
    match = models.BooleanField(null=True, blank=True)
    votes_counted = models.SmallIntegerField(db_default=0, default=0)
    complete = models.BooleanField(db_default=False, default=False, help_text="It has had all the votes it needed")

    objects = QueuedPairQuerySet.as_manager()
    effective_votes: list[Vote]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "purpose", "key_a", "key_b", "source_a", "source_b"], name="pair_once"
            )
        ]
        indexes = [
            models.Index(fields=["project", "purpose", "status", "position"], name="queue_order"),
            models.Index(fields=["project", "purpose", "key_b"], name="pairs_by_right_record"),
            models.Index(fields=["project", "purpose"], condition=models.Q(fingerprint__gt=""), name="answered_pairs"),
            models.Index(fields=["calibration"], condition=models.Q(calibration__isnull=False), name="round_pairs"),
        ]

    def __str__(self) -> str:
        return f"Pair {self.pk}"

    @property
    def pair_key(self) -> PairKey:
        return PairKey(self.source_a, self.key_a, self.source_b, self.key_b)

    @property
    def is_for_training(self) -> bool:
        return self.purpose == Purpose.REVIEW

    @property
    def is_audit(self) -> bool:
        return self.purpose == Purpose.AUDIT

    @property
    def is_retired(self) -> bool:
        return self.status == Status.RETIRED


class Lease(models.Model):
    """A user's temporary reservation of one vote slot of a pair. `token` authorizes one answer.

    A task of several pairs has one row per pair, all with one token. The row with `pair_index` 0 represents them.
    """

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    pair = models.ForeignKey(QueuedPair, models.CASCADE, related_name="leases")
    pair_index = models.PositiveSmallIntegerField(default=0)
    token = models.UUIDField(default=uuid.uuid4)
    data_version = models.TextField(help_text="The versions of the tables that the holder was shown")
    revealed = models.JSONField(default=list, help_text="The masked columns that the holder has looked at")
    found_rows = models.JSONField(default=list, help_text="The records that the holder's last search returned")
    started_at = models.DateTimeField()
    expires_at = models.DateTimeField()

    pairs: list[QueuedPair]

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user", "pair_index"], name="one_lease_each")]

    def __str__(self) -> str:
        return f"Lease on pair {self.pair_id}"

    def get_rows(self) -> models.QuerySet[Lease]:
        """Return the stored rows of this lease, which are none once it is used or replaced."""
        return Lease.objects.filter(project=self.project_id, user=self.user_id, token=self.token)
