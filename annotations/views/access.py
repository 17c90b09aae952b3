"""Helpers shared by the views of review, adjudication and the team."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.forms import Form
from django.http import HttpRequest

from annotations.forms.review import RevealForm
from annotations.models import Lease, QueuedPair
from annotations.presenters.comparison import align_records, build_comparison_rows
from annotations.presenters.layout import get_configured_fields
from annotations.services.review.context import ReviewContext
from annotations.services.review.masking import ColumnMask, get_column_mask, reveal_columns
from annotations.services.review.pair_content import PairContent
from annotations.services.review.synchronization import synchronize_queue
from annotations.services.review.tasks import load_task
from linkage.engine.errors import InputError
from linkage.models import Role
from linkage.views.access import get_authorized_project, get_request_user


def begin_review_request(
    request: HttpRequest, project_id: int, role: str = Role.ANNOTATOR
) -> tuple[ReviewContext, User]:
    """Check that the user has at least `role`, and complete any interrupted synchronization of the queue."""
    return synchronize_queue(get_authorized_project(request, project_id, role)), get_request_user(request)


def get_cleaned_data(form: Form) -> dict[str, Any]:
    """For forms whose values the page constrains, so that invalid data is a bad request and not a user's mistake."""
    if not form.is_valid():
        raise BadRequest(form.errors.as_text())
    return form.cleaned_data


def get_valid_value(form: Form, field_name: str) -> Any:
    """For forms that are not displayed again, so that their first error must become a message."""
    if not form.is_valid():
        invalid_name, errors = next(iter(form.errors.items()))
        raise InputError(f"{form[invalid_name].label}: {errors[0]}")
    return form.cleaned_data[field_name]


def reveal_requested_row(
    request: HttpRequest,
    review: ReviewContext,
    user: User,
    pair: QueuedPair,
    content: PairContent,
    lease: Lease | None = None,
) -> ColumnMask:
    """Reveal the columns of the comparison row whose index is posted as `reveal`, and return the resulting mask."""
    row_index = get_cleaned_data(RevealForm(request.POST))["reveal"]
    fields, mask = get_configured_fields(review.project), get_column_mask(review, user)
    if lease and len(lease.pairs) > 1:
        pairings, _ = align_records(list(load_task(review, lease).records.values()), fields, mask)
    else:
        rows = build_comparison_rows(content.left, content.right, fields, mask, content.source_indices)
        pairings = [row.pairing for row in rows]
    columns = [column for pairing in pairings[row_index : row_index + 1] for column in pairing.columns]
    return reveal_columns(review, user, pair, columns, lease)
