"""A project's reference list and hit threshold."""

from django.contrib.auth.models import User
from django.db import transaction

from annotations.models import Screening
from linkage.engine.errors import InputError
from linkage.engine.screening.hits import check_threshold
from linkage.models import Run
from linkage.services.activity import log_activity


def get_screening(run: Run) -> Screening | None:
    """Return the project's settings, unless `run` lacks their reference list."""
    sides = [dataset.side for dataset in run.datasets]
    return Screening.objects.filter(project=run.project_id, reference_side__in=sides).first()


def require_screening(run: Run) -> Screening:
    if screening := get_screening(run):
        return screening
    raise InputError("Screening is not set up. Choose the reference list first.")


def get_reference_index(run: Run, screening: Screening) -> int:
    return [dataset.side for dataset in run.datasets].index(screening.reference_side)


@transaction.atomic
def save_screening(run: Run, user: User, reference_side: str, threshold: float) -> Screening:
    datasets = {dataset.side: dataset for dataset in run.datasets}
    if len(datasets) < 2:
        raise InputError("Screening needs two tables: the records to screen and a reference list.")
    if reference_side not in datasets:
        raise InputError(f"The reference list must be one of {', '.join(datasets)}, not “{reference_side[:40]}”.")
    check_threshold(threshold)
    settings = {"reference_side": reference_side, "threshold": threshold}
    screening, _ = Screening.objects.update_or_create(project=run.project, defaults=settings)
    detail = f"Against {datasets[reference_side].name}, from a probability of {100 * threshold:g}%"
    log_activity(run.project, user, "changed the screening settings", detail)
    return screening
