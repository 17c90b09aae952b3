"""Updates the stored state of queued pairs after a change of members, review settings or datasets."""

from dataclasses import replace
from typing import Any

from django.contrib.auth.models import User

from annotations.models import Purpose, ReviewSettings, Status
from annotations.services.review import calibration, implied_labels, staleness, status
from annotations.services.review.context import ReviewContext, load_review_context
from linkage.models import Project
from linkage.services import activity


def synchronize_queue(project: Project, *, force: bool = False) -> ReviewContext:
    """Load the review context, and update the pairs if it differs from the one that they were last updated under.

    Every change of the context is followed by a call. Code that writes to the queue also starts with one, which
    completes an interrupted update and otherwise adds no query. `force` updates the pairs in any case.
    """
    context = load_review_context(project)
    rules, previous_digest = context.rules, "" if force else context.settings.settled_under
    users = sorted(rules.member_ids), sorted(rules.annotator_ids)
    digest = f"{context.data_version}/{rules.votes_per_pair} {rules.consensus} {rules.open_round_id} {users}"
    implication_digest = f" {context.settings.imply_labels} {context.graph.duplicate_free_sources}"
    digest += implication_digest
    if digest == previous_digest:
        return context
    if not previous_digest.startswith(f"{context.data_version}/"):
        staleness.refresh_pair_fingerprints(project, context.datasets, rules)
    if calibration.close_round_if_finished(context):
        return synchronize_queue(project, force=force)
    _update_unfinished_pairs(context)
    if not context.settings.settled_under.endswith(implication_digest):
        implied_labels.update_all_implied_labels(project)
    settings, _ = ReviewSettings.objects.update_or_create(project=project, defaults={"settled_under": digest})
    return replace(context, settings=settings)


def update_review_settings(project: Project, user: User, changes: dict[str, Any]) -> None:
    """Save `changes`, which maps fields of `ReviewSettings` to new values, and apply them to unfinished pairs."""
    if changes:
        ReviewSettings.objects.update_or_create(project=project, defaults=changes)
        detail = ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in changes.items())
        activity.log_activity(project, user, "changed the review settings", detail)
        synchronize_queue(project)


def _update_unfinished_pairs(context: ReviewContext) -> None:
    # Listing every purpose lets the database use the index `queue_order`.
    pairs = context.project.queued_pairs.filter(
        purpose__in=Purpose.values, status__in=[Status.STARTED, Status.DISPUTED]
    )
    status.lock_and_update_pairs(pairs.values_list("pk", flat=True), context.rules)
