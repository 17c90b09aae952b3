from celery import shared_task

from linkage.jobs.worker.supervisor import supervisor


@shared_task
def receive_job(job_id: int, queue: str) -> None:
    supervisor.receive_job(job_id, queue)


@shared_task
def probe_broker() -> None:
    """Publishing this shows that the broker accepts messages, which a connection alone does not."""
