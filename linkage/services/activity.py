from django.contrib.auth.models import AnonymousUser, User

from linkage.models import Activity, Project


def log_activity(project: Project, user: User | AnonymousUser | None, action: str, detail: str = "") -> None:
    """Log `action`, such as "uploaded a file". `user` is None for the system. `detail` must hold no record values."""
    Activity.objects.create(project=project, user_id=user.pk if user else None, action=action, detail=detail)
