"""The rows of an erasure's preview and receipt."""

import json
from collections.abc import Iterable

from linkage.services.datasets.record_keys import RecordKey
from linkage.services.datasets.records import Record

COUNT_TITLES = {
    "records": "Records",
    "dataset_versions": "Table versions and uploaded files rewritten",
    "runs": "Runs rewritten",
    "labels": "Labels on their pairs",
    "votes": "Votes on their pairs, with notes",
    "rulings": "Rulings on their pairs, with reasons",
    "overrides": "Merged values that someone chose",
    "downloads": "Prepared downloads",
    "drafts": "Uploaded files not yet in use",
}


def build_count_rows(counts: dict[str, int]) -> list[tuple[str, int]]:
    return [(title, counts[name]) for name, title in COUNT_TITLES.items() if name in counts]


def build_record_rows(records: Iterable[Record]) -> list[tuple[str, Record, list[int | None]]]:
    """Return each distinct content of each record, with its form value and the dataset versions that have it."""
    groups: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        groups.setdefault((format_record_key((record.dataset.side, record.key)), record.summary), []).append(record)
    return [(key, group[-1], [record.dataset.version for record in group]) for (key, _), group in groups.items()]


def format_record_key(key: RecordKey) -> str:
    """JSON, because a browser changes the line breaks in a form's values."""
    return json.dumps(key)
