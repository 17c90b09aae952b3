"""Decides when new labels justify a retraining, which reorders the queue."""

import random

from django.db import transaction
from django.utils import timezone

from annotations.models import Purpose, Ruling, Status
from annotations.services.review import queries
from annotations.services.review.context import ReviewContext
from linkage.models import Run
from linkage.services.runs.learning_curve import MIN_NEW_LABEL_COUNT, get_retraining_threshold
from linkage.services.runs.lifecycle import start_retraining

# The minimum pause after a retraining, as a multiple of its duration. It leaves the server's capacity to reviewing.
COOLDOWN_FACTOR = 3


def schedule_retraining_check(context: ReviewContext) -> None:
    """Call after a label has changed. The check runs after the commit, so its failure cannot lose the answer."""
    transaction.on_commit(lambda: retrain_if_due(context), robust=True)


def retrain_if_due(context: ReviewContext) -> None:
    project, current_run = context.project, context.run
    if not context.settings.retrain or current_run is None:
        return
    if not queries.has_unfinished_pairs(project.pk):
        start_retraining(project)
        return
    # Counting labels takes linear time, so it is sampled: about MIN_NEW_LABEL_COUNT times between retrainings.
    if random.random() * get_retraining_threshold(current_run) > MIN_NEW_LABEL_COUNT:
        return
    latest_run, is_active = queries.get_latest_run(project.pk)
    if is_active:
        return
    if latest_run.purpose == Run.Purpose.RETRAINING and latest_run.finished_at:
        cooldown = (latest_run.finished_at - latest_run.created_at) * COOLDOWN_FACTOR
        if timezone.now() < latest_run.finished_at + cooldown:
            return
    label_count = project.queued_pairs.filter(purpose=Purpose.REVIEW, status=Status.SETTLED).count()
    label_count -= Ruling.objects.filter(batch__project=project).inferred().count()
    if abs(label_count - latest_run.label_count) >= get_retraining_threshold(latest_run):
        start_retraining(project)
