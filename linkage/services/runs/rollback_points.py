"""A rollback point is the last entity snapshot of a replaced result. Pruning spares it and its run."""

from django.db.models import QuerySet
from django.utils import timezone

from linkage.models import Grouping, Project, Run

RETAINED_POINT_COUNT = 5


def get_rollback_points(project: Project) -> QuerySet[Grouping]:
    """Return the points, the most recently replaced first."""
    return project.groupings.filter(replaced_at__isnull=False, run__isnull=False).order_by("-number")


def add_rollback_point(project: Project, successor: Run) -> None:
    """Call with the project locked, before `successor` replaces its current result."""
    project.groupings.filter(run=successor).update(replaced_at=None)
    if snapshot := project.groupings.filter(run__isnull=False, run=project.current_run_id).order_by("number").last():
        project.groupings.filter(pk=snapshot.pk).update(replaced_at=timezone.now())
    expired_ids = list(get_rollback_points(project).values_list("pk", flat=True)[RETAINED_POINT_COUNT:])
    project.groupings.filter(pk__in=expired_ids).update(replaced_at=None)


def release_orphaned_points(project: Project) -> None:
    """Let pruning delete the snapshots whose run has been deleted."""
    project.groupings.filter(run=None).update(replaced_at=None)
