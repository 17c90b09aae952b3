from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


class Consensus(models.TextChoices):
    UNANIMOUS = "unanimous", "Everyone agrees"
    MAJORITY = "majority", "More than half agree"


class Visibility(models.TextChoices):
    SHOWN = "shown", "Shown"
    MASKED = "masked", "Masked"
    HIDDEN = "hidden", "Hidden"


class ReviewSettings(models.Model):
    project = models.OneToOneField("linkage.Project", models.CASCADE, related_name="review_settings")
    votes_per_pair = models.PositiveSmallIntegerField(
        default=2,
        validators=[MinValueValidator(1), MaxValueValidator(9)],
        help_text="Never more than the project has members, so someone working alone needs one. "
        "Pairs that already have all their votes stay as they are.",
    )
    consensus = models.CharField(
        "A pair is settled when",
        max_length=9,
        choices=Consensus,
        default=Consensus.UNANIMOUS,
        help_text="Any other pair goes to an adjudicator.",
    )
    lease_minutes = models.PositiveSmallIntegerField(
        "Minutes that a pair is held",
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(1440)],
        help_text="After this long without an answer, the pair may go to someone else.",
    )
    teaching_pairs = models.PositiveIntegerField(
        default=50,
        validators=[MaxValueValidator(10_000)],
        help_text="Until the project has this many labels, the queue also holds pairs that the model has decided "
        "but would learn most from. With 0, it holds the possible matches only.",
    )
    known_answer_every = models.PositiveSmallIntegerField(
        "One known-answer pair in every",
        default=20,
        validators=[MinValueValidator(2), MaxValueValidator(1000)],
        help_text="Applies once an adjudicator has kept some rulings as known answers.",
    )
    retrain = models.BooleanField(
        "Retrain as labels settle", default=True, help_text="Puts the most useful pairs first as the model learns."
    )
    combine_pairs = models.BooleanField(
        "Show related pairs together",
        default=True,
        help_text="A record's candidates, or a group of similar records, share one screen and take one answer.",
    )
    list_pairs = models.BooleanField(
        "Show other pairs in lists",
        default=False,
        help_text="Up to nine unrelated pairs share a screen. Annotators tick the exceptions and answer once.",
    )
    imply_labels = models.BooleanField(
        "Never ask what is already known",
        default=True,
        help_text="A pair whose answer follows from other labels gets that label, for as long as they stand.",
    )
    columns = models.JSONField(default=dict, blank=True, help_text="Each column's visibility to annotators")
    settled_under = models.TextField(blank=True, help_text="The rules that the open pairs were last judged by")
    filled_by = models.ForeignKey(
        "linkage.Run", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The queue agrees with it"
    )

    def __str__(self) -> str:
        return f"Review settings of project {self.project_id}"


class Guideline(models.Model):
    """One version of a project's guidelines. A change makes a new version."""

    project = models.ForeignKey("linkage.Project", models.CASCADE, related_name="guidelines")
    version = models.PositiveIntegerField()
    text = models.TextField(max_length=20_000)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-version"]
        constraints = [models.UniqueConstraint(fields=["project", "version"], name="guideline_version_once")]

    def __str__(self) -> str:
        return f"Guidelines, version {self.version}"
