"""JSON Lines: one object per line. Nested objects become columns such as address.city."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits
from linkage.engine.io.readers.cell_cleanup import build_numbered_schema, finalize_table, trim_cells
from linkage.engine.io.readers.sheet import ParsedTable, ReadOptions

_RECORDS_PER_BATCH = 20_000
_ERROR_CAUSES: dict[type, str] = {
    RecursionError: "it is nested too deeply",
    UnicodeEncodeError: "a character is cut in half",
}


def read_json_lines(data: bytes, name: str, options: ReadOptions, expected: Sequence[str]) -> ParsedTable:
    records, frames = _iterate_records(data, name), []
    lines: list[int] = []
    keys: dict[str, None] = {}
    while batch := dict(islice(records, _RECORDS_PER_BATCH)):
        lines.extend(batch)
        keys |= dict.fromkeys(key for record in batch.values() for key in record)
        limits.check_shape(name, len(lines), len(keys))
        columns = [[record.get(key) for record in batch.values()] for key in keys]
        frames.append(pl.DataFrame(columns, build_numbered_schema(len(keys)), orient="col"))
    if not keys:
        raise InputError(f"{name} is empty.")
    raw_table = ParsedTable(
        name, trim_cells(pl.concat(frames, how="diagonal")), pl.Series(lines), ReadOptions(options.encoding)
    )
    return finalize_table(raw_table, list(keys), expected)


def _iterate_records(data: bytes, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    # Numbers are kept as their text, so that 1.10 and a twenty-digit id are not rounded.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, object_pairs_hook=tuple)
    for line, text in enumerate(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"), 1):
        if text.isspace():
            continue
        record: dict[str, str] = {}
        try:
            if len(text) > limits.MAX_LINE_BYTES:
                raise ValueError("it is too long")
            members = decoder.decode(text)
            if not isinstance(members, tuple):
                raise ValueError("it does not start with {")
            _flatten_object(members, "", record)
            if "\\ud" in text.lower():
                "".join([*record, *record.values()]).encode()
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", None) or _ERROR_CAUSES.get(type(error), error)
            raise InputError(f"{name}, line {line}: this line is not one JSON object ({cause}).") from error
        if record:
            yield line, record


def _flatten_object(members: tuple[tuple[str, Any], ...], prefix: str, record: dict[str, str]) -> None:
    for key, value in members:
        if isinstance(value, tuple):
            _flatten_object(value, f"{prefix}{key}.", record)
        elif prefix + key in record:
            raise ValueError(f"“{key}” is given twice")
        else:
            record[prefix + key] = value if isinstance(value, str) else _format_value(value)


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(_format_value(member) for _, member in value)
    if isinstance(value, list):
        return "; ".join(filter(None, map(_format_value, value)))
    return json.dumps(value) if isinstance(value, bool) else value or ""
