"""Worker liveness. All times come from the database's clock, so the hosts' clocks need not agree."""

from django.conf import settings
from django.db.models import Expression
from django.db.models.functions import Now

from linkage.models import Worker


def get_heartbeat_cutoff() -> Expression:
    return Now() - settings.HEARTBEAT_TIMEOUT


def send_worker_heartbeat(name: str) -> None:
    Worker.objects.update_or_create(name=name, defaults={"heartbeat_at": Now()})


def deregister_worker(name: str) -> None:
    (Worker.objects.filter(name=name) | Worker.objects.filter(heartbeat_at__lt=get_heartbeat_cutoff())).delete()


def count_live_workers() -> int:
    return Worker.objects.filter(heartbeat_at__gte=get_heartbeat_cutoff()).count()


def has_live_worker() -> bool:
    return settings.JOBS_INLINE or count_live_workers() > 0
