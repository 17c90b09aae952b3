"""A user's named match configurations."""

from pathlib import PurePath

from django.contrib.auth.models import User
from django.core.files import File

from annotations.models import MatchConfiguration
from linkage.engine.io import yaml_settings
from linkage.engine.names.config import MatchConfig
from linkage.services.projects.lifecycle import make_unique_name

DEFAULT_NAME = "Default"
MAX_CONFIGURATION_NAME_LENGTH = 120


def build_default_configuration(user: User) -> MatchConfiguration:
    """Return the built-in configuration as an unsaved instance, so that it cannot be edited."""
    return MatchConfiguration(owner=user, name=DEFAULT_NAME, settings=MatchConfig().model_dump(mode="json"))


def create_match_configuration(user: User, name: str, config: MatchConfig) -> MatchConfiguration:
    """Save a new configuration. A numeric suffix makes `name` unique if necessary."""
    used_names = {DEFAULT_NAME, *MatchConfiguration.objects.filter(owner=user).values_list("name", flat=True)}
    unique_name = make_unique_name(name, used_names, MAX_CONFIGURATION_NAME_LENGTH)
    return MatchConfiguration.objects.create(owner=user, name=unique_name, settings=config.model_dump(mode="json"))


def import_match_configuration(user: User, file: File) -> MatchConfiguration:
    config = yaml_settings.load_yaml(file.read(yaml_settings.MAX_BYTES + 1), MatchConfig, str(file.name))
    return create_match_configuration(user, PurePath(str(file.name)).stem, config)
