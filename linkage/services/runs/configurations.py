"""The project's configuration, which the next run uses, and its saved configurations."""

from collections.abc import Collection
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from linkage.engine.config import Config
from linkage.engine.errors import InputError
from linkage.engine.io.yaml_settings import dump_yaml, load_yaml
from linkage.models import Configuration, Dataset, Project
from linkage.services import activity
from linkage.services.projects.lifecycle import make_unique_name
from linkage.services.runs import previews

MAX_NAME_LENGTH = 120
# A dumped `Config` omits an empty list of rules.
NO_RULE_SETTINGS: dict[str, Any] = {"rules": []}

type ConfigChanges = dict[str, list[Any]]
"""[previous value, new value] by setting."""


def set_project_config(project: Project, user: User | None, config: dict[str, Any]) -> None:
    """Replace the project's configuration. Only the settings that differ from their defaults are stored."""
    normalized, defaults = previews.normalize_config(project, config), previews.normalize_config(project, {})
    project.config = {key: value for key, value in normalized.items() if value != defaults.get(key)}
    project.save(update_fields=["config"])
    activity.log_activity(project, user, "changed the configuration")


@transaction.atomic
def update_project_config(project: Project, user: User | None, settings: dict[str, Any]) -> None:
    """Save `settings` without overwriting a concurrent change to the others."""
    set_project_config(project, user, project.lock_for_update().config | settings)


def reset_project_settings(project: Project, user: User | None, names: Collection[str]) -> None:
    defaults = previews.normalize_config(project, {})
    update_project_config(project, user, {name: defaults[name] for name in names})


def diff_project_config(project: Project, settings: dict[str, Any]) -> ConfigChanges:
    """Return the changes that saving `settings` would make."""
    previous, new = (_list_all_settings(project, project.config | changes) for changes in ({}, settings))
    return {name: [previous[name], value] for name, value in new.items() if value != previous[name]}


def apply_config_changes(project: Project, user: User | None, changes: ConfigChanges) -> None:
    """Apply `changes`, unless one of their settings has been edited since: the later edit takes precedence."""
    config = _list_all_settings(project, project.config)
    if changes and all(config[name] == previous for name, (previous, _) in changes.items()):
        update_project_config(project, user, {name: value for name, (_, value) in changes.items()})


def _list_all_settings(project: Project, config: dict[str, Any]) -> dict[str, Any]:
    return NO_RULE_SETTINGS | previews.normalize_config(project, config)


def get_effective_config(project: Project) -> dict[str, Any]:
    """Return the project's configuration, with the inferred fields and rules if their preview is ready."""
    config = previews.normalize_config(project, project.config)
    return config | previews.get_inferred_settings(project, project.get_current_datasets(), config)


def save_configuration(project: Project, user: User | None, name: str, config: dict[str, Any]) -> Configuration:
    """Save `config` under `name`, with a numeric suffix if that name exists."""
    # PostgreSQL rejects NUL in text values.
    name = name.replace("\0", "").strip()
    if not name:
        raise InputError("Give the configuration a name.")
    unique_name = make_unique_name(name, set(project.configurations.values_list("name", flat=True)), MAX_NAME_LENGTH)
    activity.log_activity(project, user, "saved a configuration", unique_name)
    return project.configurations.create(name=unique_name, config=previews.normalize_config(project, config))


def parse_config_yaml(content: bytes, name: str) -> dict[str, Any]:
    return load_yaml(content, Config, name).model_dump(mode="json")


def dump_config_yaml(config: dict[str, Any], datasets: list[Dataset]) -> str:
    """Include the id columns of `datasets`, so that `tailor link --config` repeats the run on the same files."""
    id_columns = [dataset.id_column for dataset in datasets]
    id_column = id_columns if len(set(id_columns)) > 1 else next(filter(None, id_columns), None)
    return dump_yaml(Config.model_validate(config | {"id_column": id_column}))
