from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from linkage.engine.arrays import BoolArray
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.registry import Method


@dataclass(frozen=True)
class BlockSummary:
    """One block of a preview: its key, record count and pair count, under their stored names."""

    key: str
    records: int
    pairs: int


@dataclass(frozen=True)
class DeferredPairs:
    """A blocking rule's pairs, counted but not yet materialized."""

    pair_count: int
    generate_pairs: Callable[[], Pairs]


class Searcher(Method):
    """A blocking rule."""

    # If true, the rule receives the records in canonical order, so that it breaks ties alike for any row order.
    depends_on_row_order: ClassVar[bool] = True

    @property
    @abstractmethod
    def title(self) -> str:
        """A description of the rule in a few words, for tables and messages."""

    @property
    def field_names(self) -> list[str]:
        """The fields that the rule reads, so that a cluster loads no others for it. Empty: any."""
        return []

    @abstractmethod
    def count(self, records: EncodedRecords) -> int:
        """Return the number of pairs that `pairs` would return, or an upper bound, without materializing them."""

    @abstractmethod
    def pairs(self, records: EncodedRecords) -> Pairs:
        """Return distinct candidates of `records.pair_space`, in any order."""

    def defer_pairs(self, records: EncodedRecords, is_changed: BoolArray | None = None) -> DeferredPairs:
        """With `is_changed`, the caller needs only the pairs of those records, and an override may omit the others."""
        return DeferredPairs(self.count(records), lambda: self.pairs(records))

    def find_largest_blocks(self, records: EncodedRecords, max_count: int = 5) -> list[BlockSummary]:
        return []
