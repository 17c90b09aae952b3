"""Runs the engine's stages by partition on a Dask cluster. docs/architecture.md has the plan."""

from importlib.util import find_spec

from linkage.engine.errors import InputError

if not all(map(find_spec, ["distributed", "s3fs", "cryptography"])):
    raise InputError('A scheduler needs the extra “cluster”. In Tailor\'s directory, run: pip install ".[cluster]"')
