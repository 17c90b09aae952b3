"""Look-up matches with their entity ids."""

from collections.abc import Mapping
from dataclasses import dataclass

from annotations.services.results.entities import CurrentResult
from linkage.services.entities import lookup, snapshots


@dataclass(frozen=True)
class EntityMatch:
    match: lookup.LookupMatch
    entity_id: int


def find_entity_matches(result: CurrentResult, query: Mapping[str, str], limit: int = 10) -> list[EntityMatch]:
    matches = lookup.find_lookup_matches(result.run, query, limit)
    entity_ids = snapshots.load_entity_ids(result.snapshot, [match.record_index for match in matches])
    return [EntityMatch(match, entity_id) for match, entity_id in zip(matches, entity_ids, strict=True)]
