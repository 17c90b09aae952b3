"""Finds searchers, comparators, models and cuts by the name that a configuration gives in `method`."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)


class Method(Settings):
    """A subclass is registered under the default that it declares for `method`. Its other fields are its settings."""

    method: str


@cache
def import_methods(package_name: str) -> None:
    """Import every module of a stage's package, and the plug-ins listed under the entry point `tailor.methods`."""
    for module in pkgutil.walk_packages(import_module(package_name).__path__, f"{package_name}."):
        import_module(module.name)
    for entry_point in entry_points(group="tailor.methods"):
        entry_point.load()


def list_subclasses[Kind: Method](base_class: type[Kind]) -> list[type[Kind]]:
    return [subclass for child in base_class.__subclasses__() for subclass in (child, *list_subclasses(child))]


def get_registered_methods[Kind: Method](base_class: type[Kind]) -> dict[str, type[Kind]]:
    """Return the named subclasses of `base_class`, sorted by name. Two classes with one name are an error."""
    import_methods(base_class.__module__.rpartition(".")[0])
    methods: dict[str, type[Kind]] = {}
    for subclass in list_subclasses(base_class):
        name = subclass.model_fields["method"].default
        if isinstance(name, str) and methods.setdefault(name, subclass) is not subclass:
            class_paths = (f"{method.__module__}.{method.__qualname__}" for method in (methods[name], subclass))
            raise ValueError(f"{' and '.join(class_paths)} both have method “{name}”. Give each its own name.")
    return dict(sorted(methods.items()))


def parse_method[Kind: Method](base_class: type[Kind], value: Any) -> Kind:
    """Build a method from a mapping of its settings, or from its name alone."""
    if isinstance(value, base_class):
        return value
    settings = value if isinstance(value, dict) else {"method": value}
    methods, name = get_registered_methods(base_class), settings.get("method")
    if not isinstance(name, str) or name not in methods:
        raise ValueError(f"method must be one of {', '.join(methods)}")
    return methods[name].model_validate(settings)


def make_method_validator(base_class: type[Method]) -> BeforeValidator:
    return BeforeValidator(lambda value: parse_method(base_class, value))
