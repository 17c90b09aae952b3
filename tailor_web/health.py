import shutil

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from linkage.jobs import heartbeats

MIN_FREE_DISK_BYTES = 200 * 2**20


@login_not_required
@never_cache
def check_health(request: HttpRequest) -> JsonResponse:
    """For monitoring: 200 if every check passes, and otherwise 503 with each failed check as false."""
    try:
        checks = {"database": True, "worker": heartbeats.count_live_workers() > 0}
    except DatabaseError:
        checks = {"database": False, "worker": False}
    checks["disk"] = shutil.disk_usage(settings.DATA_DIR).free > MIN_FREE_DISK_BYTES
    return JsonResponse(checks, status=200 if all(checks.values()) else 503)
