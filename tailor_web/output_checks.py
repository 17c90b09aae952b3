"""Keeps commands from overwriting an input file, or a file in which the user typed answers."""

from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl

from linkage.engine.errors import InputError


def is_input(path: Path, input_paths: Iterable[Path | None]) -> bool:
    """Compares files rather than names, so that links and other spellings of a path count."""
    return path.is_file() and any(input_path and path.samefile(input_path) for input_path in input_paths)


def check_not_input(path: Path, input_paths: Iterable[Path | None], option: str) -> None:
    if is_input(path, input_paths):
        raise InputError(f"{path} is an input, and would be overwritten. Choose another {option}.")


def has_user_columns(path: Path, output_columns: Collection[str]) -> bool:
    """Whether an existing CSV file has a value outside `output_columns`, or is not as the command wrote it."""
    if not path.is_file() or path.stat().st_size == 0:
        return False
    try:
        # The rows are parsed too, since answers can be typed without a header for them.
        return not set(pl.read_csv(path, infer_schema=False, glob=False).columns) <= set(output_columns)
    except pl.exceptions.PolarsError:
        return True


def check_no_user_columns(path: Path, output_columns: Collection[str], option: str) -> None:
    if has_user_columns(path, output_columns):
        raise InputError(
            f"{path} has columns that this command does not write, and would be overwritten. "
            f"Move it, or choose another {option}."
        )


def check_not_installation_file(path: Path, data_directory: Path) -> None:
    """Backups and exports read the data directory, so the only files there that they may replace are their own."""
    if path.exists() and path.suffix != ".zip" and path.resolve().is_relative_to(data_directory.resolve()):
        raise InputError(f"{path} is part of the installation, and would be overwritten. Name another file.")
