"""A project's schedule, and when it is next due."""

from datetime import UTC, datetime, timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.models import Schedule
from linkage.models import Project
from linkage.services import activity


def get_schedule(project: Project) -> Schedule:
    """A project that has none gets an unsaved one, which is disabled and has the default limits."""
    return Schedule.objects.filter(project=project).first() or Schedule(project=project)


@transaction.atomic
def save_schedule(schedule: Schedule, user: User) -> None:
    schedule.project.lock_for_update()
    schedule.pk = get_schedule(schedule.project).pk
    schedule.next_run_at = compute_next_time(schedule, timezone.now()) if schedule.is_enabled else None
    schedule.save()
    activity.log_activity(schedule.project, user, "changed the schedule")


def compute_next_time(schedule: Schedule, after: datetime) -> datetime:
    """Return the first due time later than `after`. A time that a clock change skips or repeats is due once."""
    local_time = timezone.localtime(after)
    if schedule.frequency == Schedule.Frequency.HOURLY:
        start = local_time.replace(minute=schedule.time_of_day.minute, second=0, microsecond=0).astimezone(UTC)
        return start if start > after else start + timedelta(hours=1)
    dates = (local_time.date() + timedelta(days=day_count) for day_count in range(8))
    times = (
        datetime.combine(date, schedule.time_of_day, local_time.tzinfo).astimezone(UTC)
        for date in dates
        if schedule.frequency == Schedule.Frequency.DAILY or date.weekday() == schedule.weekday
    )
    return next(time for time in times if time > after)
