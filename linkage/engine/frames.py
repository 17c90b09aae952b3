"""Linking from Python: polars or pandas frames in, polars frames out."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

from linkage.engine import pipeline, reports
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Labels
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.entities.merge_settings import MergeSettings
from linkage.engine.entities.merged_table import build_merged_table
from linkage.engine.io.readers import build_source
from linkage.engine.io.readers.id_pairs import extract_id_pairs, get_pair_columns
from linkage.engine.io.readers.typed import read_frame
from linkage.engine.io.yaml_settings import validate_settings
from linkage.engine.pair_files import format_pairs, parse_ground_truth, parse_labels
from linkage.engine.progress import StageTracker
from linkage.engine.screening.hit_files import REQUIRED_COLUMNS, ScreeningResult, extract_previous_hits, screen_sources
from linkage.engine.screening.hits import DEFAULT_THRESHOLD

if TYPE_CHECKING:
    import pandas as pd

type Frame = pl.DataFrame | pd.DataFrame


@dataclass(frozen=True)
class Result:
    """The content of the files that `tailor link` writes. Record ids are strings."""

    matches: pl.DataFrame
    possible: pl.DataFrame
    entities: pl.DataFrame
    to_label: pl.DataFrame
    config: Config
    report: dict[str, Any]
    rule_conflicts: pl.DataFrame
    _sources: SourceCollection = field(repr=False)

    def merge_records(self, rules: MergeSettings | Mapping[str, Any] | None = None) -> pl.DataFrame:
        """Return one merged record per entity, by the merge rules of docs/merging.md.

        Raises:
            InputError: A rule is invalid, or names an unknown column or source.
        """
        settings = validate_settings(dict(rules or {}), MergeSettings, "rules")
        table, messages = build_merged_table(self._sources, self.config.fields, self.entities, settings)
        for message in messages:
            warnings.warn(message, stacklevel=2)
        return table


def link(
    a: Frame,
    b: Frame | None = None,
    *additional_frames: Frame,
    source_names: Sequence[str] | None = None,
    config: Config | Mapping[str, Any] | None = None,
    labels: Frame | None = None,
    truth: Frame | None = None,
) -> Result:
    """Deduplicate `a`, link it to `b`, or resolve entities within and across three or more sources.

    Args:
        a: The first source, with one row per record.
        b: The second source.
        additional_frames: Further sources.
        source_names: A name for each source, in place of a, b, c and so on.
        config: The settings of docs/configuration.md. Without an `id_column`, ids are row indices from 0.
        labels: The columns `id_a`, `id_b` and `match`. The model is trained on them, and the result obeys them.
        truth: The columns `id_a` and `id_b` of all true pairs. They are used only for `report["measures"]`.
            Both frames need `source_a` and `source_b` too where an id does not tell its source.

    Raises:
        InputError: A frame or a setting is invalid.
    """
    config = _validate_config(config)
    if source_names is not None:
        config = validate_settings(dict(config) | {"source_names": source_names}, Config, "link")
    sources = _read_sources([frame for frame in (a, b, *additional_frames) if frame is not None], config)
    pair_space = config.build_pair_space(sources.record_counts)
    training_labels, ground_truth, stages = Labels(), None, StageTracker(seconds={"reading": 0})
    if labels is not None:
        training_labels = parse_labels(sources, pair_space, _read_id_pairs(labels, "labels", is_labelled=True))
    if truth is not None:
        ground_truth = parse_ground_truth(sources, pair_space, _read_id_pairs(truth, "truth", is_labelled=False))
    result = pipeline.link_sources(sources, config, training_labels, stages)
    return Result(
        reports.build_pair_frame(sources, result, Decision.MATCHED),
        reports.build_pair_frame(sources, result, Decision.POSSIBLE),
        reports.build_entity_frame(sources, result),
        format_pairs(sources, pair_space, result.query_pairs),
        result.config,
        reports.build_report(sources, result, ground_truth, stages.seconds),
        reports.build_conflict_frame(sources, result),
        sources,
    )


def screen(
    records: Frame,
    reference: Frame,
    *,
    config: Config | Mapping[str, Any] | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    previous: Frame | None = None,
) -> ScreeningResult:
    """List every pair of a record and a reference record that may be the same.

    Args:
        records: The records to screen, such as customers.
        reference: The reference list, such as a watchlist.
        config: As for `link`, with `records` as the first source.
        threshold: The lowest probability of a hit.
        previous: The `hits` of an earlier screening. Its `status` values hold for the hits whose records are unchanged.

    Raises:
        InputError: A frame or a setting is invalid.
    """
    config, previous_tables = _validate_config(config), []
    if previous is not None:
        previous_tables = [
            extract_previous_hits(read_frame(_convert_to_polars(previous), "previous", REQUIRED_COLUMNS))
        ]
    return screen_sources(_read_sources([records, reference], config), config, threshold, previous_tables)


def _validate_config(config: Config | Mapping[str, Any] | None) -> Config:
    return config if isinstance(config, Config) else validate_settings(config or {}, Config, "config")


def _read_sources(frames: Sequence[Frame], config: Config) -> SourceCollection:
    names, id_columns = config.get_source_names(len(frames)), config.get_id_columns(len(frames))
    return SourceCollection(tuple(map(_read_source, frames, names, id_columns, strict=True)), names)


def _read_source(frame: Frame, name: str, id_column: str | None) -> Source:
    cells = _convert_to_polars(frame)
    # The row index is a column while the frame is read, so that a row with no values stays in the result.
    index_column = max(cells.columns, key=len, default="") + " index"
    sheet = read_frame(cells if id_column else cells.with_row_index(index_column), name)
    return build_source(sheet, id_column or index_column)


def _read_id_pairs(frame: Frame, name: str, is_labelled: bool) -> pl.DataFrame:
    table = read_frame(_convert_to_polars(frame), name, get_pair_columns(is_labelled))
    return extract_id_pairs(table, is_labelled, with_sources=True)


def _convert_to_polars(frame: Frame) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame):
        return frame
    # `pl.from_pandas` needs pyarrow for text, and refuses the columns of mixed types that pandas allows.
    cells = frame.astype(object).where(frame.notna(), None)
    return pl.DataFrame([pl.Series(str(name), column.tolist(), strict=False) for name, column in cells.items()])
