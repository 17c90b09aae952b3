import ssl

from celery import Celery
from django.conf import settings
from kombu import Queue

from linkage.models import Job


def create_celery_app(broker_url: str) -> Celery:
    # No fix-ups: Django is set up already, and the supervisor manages its own database connections.
    app = Celery("tailor", broker=broker_url, include=["linkage.jobs.worker.tasks"], fixups=[], set_as_current=False)
    app.conf.update(
        task_queues=[Queue(name, routing_key=name) for name in Job.Queue.values],
        task_default_queue=Job.Queue.SHORT.value,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=0,
        # A worker waits for its broker indefinitely. Publishing fails at once, and the dispatcher repeats it.
        broker_connection_max_retries=None,
        broker_transport_options={"max_retries": 0, "socket_connect_timeout": 5, "socket_timeout": 10},
    )
    if broker_url.startswith("memory:"):
        app.conf.broker_transport_options["polling_interval"] = 0.03
    if broker_url.startswith("rediss:"):
        # Kombu's default accepts any certificate. The URL's own ssl_ parameters replace these.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return app


app = create_celery_app(settings.CELERY_BROKER_URL)
# Celery's current app is otherwise per thread.
app.set_default()
