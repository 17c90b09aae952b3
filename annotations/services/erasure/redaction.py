"""Redaction of erased values from free text, such as a note on another pair that names the person."""

import re
from collections.abc import Collection
from typing import Any

import polars as pl

from annotations.services.erasure.scope import ErasureScope
from linkage.services.datasets import records

REPLACEMENT = "[erased]"
MIN_TERM_BYTES = 3
# A shorter number in a text is more likely a count, or the id of a pair or an entity.
MIN_NUMBER_LENGTH = 6
# The JSON keys, in configurations and summaries, of lists that may quote values.
PROSE_KEYS, PLACEHOLDER_KEY = ("warnings", "titles"), "missing"


def find_distinctive_terms(scope: ErasureScope, normalized_values: Collection[str]) -> set[str]:
    """Return the erased ids and values, and the names and codes within them, that no retained record has."""
    cells = {cell for record in scope.stored_records for cell in (record.key, *record.values.values()) if cell}
    words = {word for cell in cells for word in re.findall(r"\w{4,}", cell) if not (word.isalpha() and word.islower())}
    terms = {
        term.lower()
        for term in (*cells, *words, *normalized_values)
        if len(term.encode()) >= MIN_TERM_BYTES and (len(term) >= MIN_NUMBER_LENGTH or not term.isdigit())
    }
    for dataset, record_ids in scope.record_ids.items():
        terms -= {column.lower() for column in dataset.columns}
        if terms:
            texts = records.scan_records(dataset).filter(~pl.col("row").is_in(list(record_ids)))
            padded_terms = [f" {term} " for term in terms]
            occurrences = pl.format(" {} ", "text").str.extract_many(padded_terms, overlapping=True)
            shared_terms = texts.select(occurrences.explode().drop_nulls().unique()).collect().to_series()
            terms -= {term[1:-1] for term in shared_terms}
    return terms


class Redactor:
    def __init__(self, terms: Collection[str]) -> None:
        alternatives = "|".join(map(re.escape, sorted(terms, key=len, reverse=True))) or "(?!)"
        # Not \b, because scripts that are written without spaces have no word boundaries.
        self.pattern = re.compile(rf"(?<![a-z0-9])(?:{alternatives})(?![a-z0-9])", re.IGNORECASE)

    def redact_text(self, text: str) -> str:
        return self.pattern.sub(REPLACEMENT, text)

    def redact_prose(self, value: Any) -> Any:
        """Redact a text, or each text in a list."""
        if isinstance(value, list):
            return list(map(self.redact_prose, value))
        return self.redact_text(value) if isinstance(value, str) else value

    def redact_settings(self, value: Any, key: str = "") -> Any:
        """Redact the parts of a JSON value that may quote records. Other strings are names that code depends on."""
        if isinstance(value, dict):
            return {item_key: self.redact_settings(item, item_key) for item_key, item in value.items()}
        if not isinstance(value, list):
            return value
        if key == PLACEHOLDER_KEY:
            return [item for item in value if self.redact_prose(item) == item]
        return self.redact_prose(value) if key in PROSE_KEYS else list(map(self.redact_settings, value))
