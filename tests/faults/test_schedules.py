import signal

from annotations.models import ScheduledRun
from tests.annotations.schedules.helpers import connect_people_table, make_due, read_written_ids
from tests.support.servers import wait_until


def test_scheduled_run_survives_a_worker_killed_while_publishing(start_worker, postgresql, blocked_jobs):
    project = connect_people_table(postgresql)
    make_due(project)
    worker = start_worker()
    blocked_jobs.wait_for_start()
    assert ScheduledRun.objects.get().stage == "publish"
    worker.stop(signal.SIGKILL)
    blocked_jobs.release()
    start_worker()
    wait_until(lambda: ScheduledRun.objects.exclude(status="running").exists())
    assert ScheduledRun.objects.get().status == "done"
    assert project.runs.count() == 1
    assert len(set(read_written_ids(postgresql).values())) == 30
