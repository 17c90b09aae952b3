from datetime import datetime, time

import pytest

from annotations.models import Schedule
from annotations.services.schedules.timetable import compute_next_time


@pytest.mark.parametrize(
    ("frequency", "after", "expected"),
    [
        ("hourly", "2027-01-08T10:29+00:00", "2027-01-08T10:30+00:00"),
        ("hourly", "2027-01-08T10:30+00:00", "2027-01-08T11:30+00:00"),
        ("daily", "2027-07-01T12:00+01:00", "2027-07-02T01:30+01:00"),
        ("weekly", "2027-01-08T12:00+00:00", "2027-01-11T01:30+00:00"),
        ("weekly", "2027-01-11T01:30+00:00", "2027-01-18T01:30+00:00"),
        # In London, 01:30 does not occur on 28 March, and occurs twice on 31 October.
        ("daily", "2027-03-27T12:00+00:00", "2027-03-28T02:30+01:00"),
        ("daily", "2027-10-31T01:30+01:00", "2027-11-01T01:30+00:00"),
        ("hourly", "2027-10-31T01:30+01:00", "2027-10-31T01:30+00:00"),
    ],
)
def test_next_time_is_in_the_local_time_zone(settings, frequency, after, expected):
    settings.TIME_ZONE = "Europe/London"
    schedule = Schedule(frequency=frequency, weekday=0, time_of_day=time(1, 30))
    assert compute_next_time(schedule, datetime.fromisoformat(after)) == datetime.fromisoformat(expected)
