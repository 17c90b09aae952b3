"""Shortens the start-up of the `tailor` command, which is most of a run on a small table."""

import gc
import sys
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from types import ModuleType

# SciPy copies every attribute of NumPy, which would import these and take longer than the rest of SciPy.
UNUSED_NUMPY_MODULES = ("numpy.testing", "numpy.f2py", "numpy.polynomial")


def import_command(name: str) -> ModuleType:
    """Modules live until exit, so the garbage collector need not scan them, during the import or afterwards."""
    gc.disable()
    try:
        command = import_module(f"tailor_web.commands.{name}")
    finally:
        gc.freeze()
        gc.enable()
    if "numpy" in sys.modules:
        for module_name in UNUSED_NUMPY_MODULES:
            register_lazy_submodule(module_name)
    return command


def register_lazy_submodule(name: str) -> None:
    """Bind the module `name` in its package, and execute it on the first access to one of its attributes."""
    if name in sys.modules or (spec := find_spec(name)) is None or spec.loader is None:
        return
    spec.loader = LazyLoader(spec.loader)
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    package_name, _, attribute = name.rpartition(".")
    setattr(sys.modules[package_name], attribute, module)
