"""Recovers what an entity edit of 0.1.0 asserted from its rulings, for the migration and the archive upgrade."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

type StoredRecord = tuple[str, str, str]


def reconstruct_entity_edit(
    note: str, project_kind: str, rulings: Iterable[tuple[str, str, str, bool | None]]
) -> dict[str, Any]:
    """Return the fields of an `EntityEdit`. Each of `rulings` is (key_a, key_b, fingerprint, match).

    The rulings form a connected graph, whose non-matches all lie between the two parts of a split.
    """
    neighbours: dict[StoredRecord, list[tuple[StoredRecord, bool]]] = defaultdict(list)
    for key_a, key_b, fingerprint, match in rulings:
        hash_a, _, hash_b = fingerprint.partition(":")
        left, right = ("a", key_a, hash_a), ("b" if project_kind == "link" else "a", key_b, hash_b)
        neighbours[left].append((right, bool(match)))
        neighbours[right].append((left, bool(match)))

    pending = list(neighbours)[:1]
    part_by_record = dict.fromkeys(pending, 0)
    while pending:
        record = pending.pop()
        for neighbour, is_match in neighbours[record]:
            if neighbour not in part_by_record:
                part_by_record[neighbour] = part_by_record[record] ^ (not is_match)
                pending.append(neighbour)

    def has_match(part: list[StoredRecord]) -> bool:
        return any(is_match for record in part for _, is_match in neighbours[record])

    parts = ([record for record, part in part_by_record.items() if part == index] for index in (0, 1))
    # Without a match, a part was asserted to be one entity only if it has no comparable pair, as one record has none.
    first, second = sorted(parts, key=lambda part: (not has_match(part), len(part)))
    return {
        "kind": "split" if second else "merge" if note.startswith("Merged") else "confirm",
        "records": [list(record) for record in first],
        "other_records": [list(record) for record in second],
        "is_remainder_entity": has_match(second),
    }
