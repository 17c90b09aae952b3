"""Job functions by registered name.

`Job.function` stores the name and `Job.arguments` the parameter names, so a function may move or be renamed, but
changing its registered name or a parameter needs a data migration.
"""

from collections.abc import Callable
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

type JobFunction = Callable[..., Any]

_functions_by_name: dict[str, JobFunction] = {}
_names_by_function: dict[JobFunction, str] = {}


def register_job[Function: JobFunction](name: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        if name in _functions_by_name:
            raise ValueError(f"Job name {name!r} is already registered for {_functions_by_name[name]!r}.")
        _functions_by_name[name], _names_by_function[function] = function, name
        return function

    return register


def get_job_function(name: str) -> JobFunction:
    return _functions_by_name[name]


def get_job_name(function: JobFunction) -> str:
    return _names_by_function[function]


def discover_jobs(package_name: str) -> None:
    """Import every module of a package, which registers its job functions."""
    for module in walk_packages(import_module(package_name).__path__, f"{package_name}."):
        import_module(module.name)
