"""The output directory of `tailor link`, which may hold inputs and answers from earlier runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from tailor_web.output_checks import check_no_user_columns, check_not_input, has_user_columns, is_input

QUERY_FILE_NAME = "to_label.csv"
# Scripts read these by name, so a conflict is an error. The other outputs are meant to be passed back as inputs.
_FIXED_CSV_NAMES = ("matches.csv", "possible.csv", "entities.csv")
_OUTPUT_COLUMNS = {
    "id_a",
    "id_b",
    "probability",
    "source_a",
    "source_b",
    "rule",
    "overruled_by",
    "source",
    "id",
    "entity_id",
}


class ResultsDirectory:
    def __init__(self, path: Path, input_paths: Sequence[Path | None]) -> None:
        self.path, self.input_paths = path, input_paths
        # The outputs that were written under a numbered name, by their usual name
        self.renamed_paths: dict[str, Path] = {}

    def check_conflicts(self) -> None:
        """Raises InputError if an output with a fixed name is protected. Call it before any slow work."""
        for name in (*_FIXED_CSV_NAMES, "report.json"):
            check_not_input(self.path / name, self.input_paths, "--out")
        for name in _FIXED_CSV_NAMES:
            check_no_user_columns(self.path / name, _OUTPUT_COLUMNS, "--out")

    @contextmanager
    def stage_outputs(self) -> Iterator[Path]:
        """Yields a directory to write to. Each file then moves to its name, or to NAME.2.EXT if that is protected."""
        with TemporaryDirectory(prefix=".staging-", dir=self.path) as staging_directory:
            yield Path(staging_directory)
            for staged_path in sorted(Path(staging_directory).iterdir()):
                self._publish(staged_path)

    def find_answered_query_files(self) -> list[Path]:
        paths = [self.path / QUERY_FILE_NAME, *sorted(self.path.glob("to_label.[0-9]*.csv"))]
        return [path for path in paths if has_user_columns(path, _OUTPUT_COLUMNS)]

    def _publish(self, staged_path: Path) -> None:
        path = self.path / staged_path.name
        if is_input(path, self.input_paths) and path.read_bytes() == staged_path.read_bytes():
            return
        for number in count(2):
            if not self._is_protected(path, staged_path):
                break
            path = self.renamed_paths[staged_path.name] = self.path / f"{staged_path.stem}.{number}{staged_path.suffix}"
        staged_path.replace(path)

    def _is_protected(self, path: Path, staged_path: Path) -> bool:
        if path.suffix != ".csv" or not path.exists():
            return is_input(path, self.input_paths)
        staged_columns = pl.read_csv(staged_path, n_rows=0, infer_schema=False, glob=False).columns
        return is_input(path, self.input_paths) or has_user_columns(path, {*_OUTPUT_COLUMNS, *staged_columns})
