"""Converts the bytes of a text file to UTF-8."""

import codecs
import re

lazy from charset_normalizer import from_bytes

from linkage.engine.errors import InputError
from linkage.engine.io.readers.sheet import ENCODINGS

_DETECTABLE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_CHUNK_BYTES = 1024**2
_CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x19]")


def convert_to_utf8(data: bytes, name: str, requested_encoding: str | None) -> tuple[bytes, str]:
    """The text without a byte-order mark, and the encoding that it was in."""
    encoding = requested_encoding or _detect_encoding(data, name)
    try:
        if encoding != "utf-8" or (requested_encoding and _find_invalid_utf8_offset(data) is not None):
            data = data.decode(encoding).encode()
    except LookupError as error:
        raise InputError(f"There is no encoding “{encoding}”. Choose one of {', '.join(ENCODINGS)}.") from error
    except UnicodeDecodeError as error:
        raise _build_decode_error(data, name, error.start, encoding) from error
    if len(_CONTROL_CHARACTER.findall(data, 0, 4096)) > 2 + len(data[:4096]) // 100:
        raise InputError(f"{name} is not a table. Save it as CSV, TSV, XLSX, Parquet or JSON Lines.")
    return data.removeprefix(codecs.BOM_UTF8), encoding


def _detect_encoding(data: bytes, name: str) -> str:
    invalid_offset = _find_invalid_utf8_offset(data)
    if invalid_offset is None and b"\0" not in data[:2]:
        return "utf-8"
    start = max(0, (invalid_offset or 0) - _CHUNK_BYTES // 2)
    sample = data[start : start + _CHUNK_BYTES]
    # Other encodings rarely form valid multi-byte UTF-8 sequences, so a file with many is corrupt UTF-8.
    decoded = sample.decode(errors="replace")
    is_corrupt_utf8 = b"\0" not in sample and len(re.findall(r"[^\x00-\x7f\ufffd]", decoded)) > decoded.count("\ufffd")
    best = None if is_corrupt_utf8 else from_bytes(sample, cp_isolation=_DETECTABLE_ENCODINGS).best()
    if best is None:
        raise _build_decode_error(data, name, invalid_offset or 0, "utf-8")
    return codecs.lookup(best.encoding).name


def _find_invalid_utf8_offset(data: bytes) -> int | None:
    # In chunks, since decoding a large file whole would take up to four times its size.
    start, view = 0, memoryview(data)
    while start < len(data):
        try:
            start += codecs.utf_8_decode(
                view[start : start + _CHUNK_BYTES], "strict", start + _CHUNK_BYTES >= len(data)
            )[1]
        except UnicodeDecodeError as error:
            return start + error.start
    return None


def _build_decode_error(data: bytes, name: str, offset: int, encoding: str) -> InputError:
    line, title = data.count(b"\n", 0, offset) + 1, ENCODINGS.get(encoding, encoding)
    return InputError(
        f"{name}, line {line}: this is not text in {title}. Choose the file's encoding, or save it as CSV UTF-8."
    )
