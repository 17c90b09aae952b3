"""The copies of a project's data that an erasure cannot reach."""

from django.conf import settings
from django.utils.formats import date_format
from django.utils.timezone import localtime

from linkage.models import Project

# The actions in the activity log by which records leave Tailor, with what a page calls them.
EXPORT_ACTIONS = {
    "asked for a download": "Downloads",
    "downloaded an uploaded file": "Uploaded files downloaded again",
    "downloaded a gold set": "Gold sets downloaded",
    "exported the project": "Archives of this project",
}


def list_unreachable_copies(project: Project) -> list[str]:
    copies = [
        "Backups of Tailor, its database or its disk from before the erasure. Restoring one brings the records back.",
        "The files and databases that the records came from.",
    ]
    for action, title in EXPORT_ACTIONS.items():
        entries = project.activities.filter(action=action)
        if latest := entries.order_by("pk").last():
            latest_date = date_format(localtime(latest.created_at))
            copies.append(f"{title}: {entries.count():,}, the latest by {latest.user or 'a command'} on {latest_date}.")
    targets = project.database_targets.exclude(written_at=None).select_related("connection")
    copies += [f"The table {target}, until it is written again." for target in targets]
    copies += [
        f"The installation that a restore set aside in the data directory, as {path.name}."
        for path in sorted(settings.MEDIA_ROOT.parent.glob("replaced-*"))
    ]
    return [*copies, "Whatever programs have read through the API, other projects, and files in the name studio."]
