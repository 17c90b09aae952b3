"""A project's sources. Those beyond the ones that its kind requires are added by uploading a file."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from linkage import hooks
from linkage.engine.comparing.fields import Field
from linkage.engine.errors import InputError
from linkage.models import Project, Source
from linkage.models.source import SOURCE_KEYS
from linkage.services import activity


def get_next_source_key(project: Project) -> str | None:
    """Return None if the project has the maximum number of sources."""
    return next(iter(SOURCE_KEYS[project.sources.count() :]), None)


def get_or_create_source(project: Project, key: str) -> Source:
    if key not in project.sides and key != (next_key := get_next_source_key(project)):
        hint = f"The next one to add is “{next_key}”." if next_key else f"It has the most possible, {len(SOURCE_KEYS)}."
        raise InputError(f"This project has no such table: “{key[:20]}”. {hint}")
    return project.sources.get_or_create(key=key)[0]


def update_source(source: Source, user: User | None, name: str, is_duplicate_free: bool) -> None:
    """Pair files refer to a source by its key or its name, so a name must identify it as its key does."""
    project, name = source.project, " ".join(name.split())
    with transaction.atomic():
        project.lock_for_update()
        other_names = {other.name.casefold() for other in project.sources.exclude(pk=source.pk) if other.name}
        if name.casefold() in other_names:
            raise InputError(f"Another table is already called “{name}”.")
        if name.casefold() in set(SOURCE_KEYS) - {source.key}:
            raise InputError(f"A table cannot be called “{name}”: single letters stand for the tables in their order.")
        source.name, source.is_duplicate_free = name, is_duplicate_free
        source.save(update_fields=["name", "is_duplicate_free"])
        detail = f"{source}: {'no duplicates' if is_duplicate_free else 'may hold duplicates'}"
        activity.log_activity(project, user, "changed a table's settings", detail)
    hooks.notify_project_change(project)


def activate_source(project: Project, key: str) -> None:
    """Call in the transaction that accepts a dataset of the source. A third source ends linking across only."""
    position = SOURCE_KEYS.index(key)
    accepted_keys = set(project.datasets.exclude(version=None).values_list("side", flat=True))
    if position < project.min_source_count or key in accepted_keys:
        return
    if missing_keys := sorted(set(SOURCE_KEYS[:position]) - accepted_keys):
        raise InputError(f"Table {missing_keys[0].upper()} comes before this one, and has no file in use yet.")
    project.config = project.lock_for_update().config
    if fields := project.config.get("fields"):
        project.config["fields"] = [_restrict_field(field, position) for field in fields]
    if project.kind == Project.Kind.LINK:
        project.kind = Project.Kind.RESOLVE
    project.save(update_fields=["kind", "config"])


def _restrict_field(settings: dict[str, Any], source_count: int) -> dict[str, Any]:
    """Give a saved field's columns for the first sources only. A run infers the others (see `extend_fields`)."""
    field = Field.model_validate(settings | {"comparator": None})
    source_columns = field.source_columns or list(map(field.get_source_columns, range(source_count)))
    return settings | {"columns": [], "columns_b": [], "source_columns": source_columns}


def delete_unused_sources(project: Project) -> None:
    """Delete the added sources that come after the last one with a dataset or a draft."""
    keys = [SOURCE_KEYS[project.min_source_count - 1], *project.datasets.values_list("side", flat=True)]
    project.sources.filter(key__gt=max(keys)).delete()
