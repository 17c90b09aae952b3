"""Publishes queued jobs. Pages only write a job's row, so a broker that is down or has lost a message loses nothing."""

from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now

from linkage.jobs.worker.supervisor import supervisor
from linkage.jobs.worker.tasks import receive_job
from linkage.models import Job

REPUBLISH_AFTER = timedelta(seconds=1)


def dispatch_jobs() -> None:
    """Publish the oldest queued jobs for which this worker has a free slot."""
    free_slots = {queue: supervisor.count_free_slots(queue) for queue in Job.Queue.values}
    is_due = Q(published_at=None) | Q(published_at__lt=Now() - REPUBLISH_AFTER)
    for job_id, queue in Job.objects.startable().order_by("pk").values_list("pk", "queue"):
        free_slots[queue] -= 1
        if free_slots[queue] >= 0 and Job.objects.filter(is_due, pk=job_id).update(published_at=Now()):
            receive_job.apply_async([job_id, queue], queue=queue, retry=False)
