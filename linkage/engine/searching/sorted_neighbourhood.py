from typing import Literal

import numpy as np
import polars as pl
import pydantic

from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.searching.keys import Key, compute_key_codes, format_key, rank_keys
from linkage.engine.searching.searcher import Searcher


class SortedNeighbourhood(Searcher):
    """Sorted neighbourhood: sorts the records on a key and pairs those that end up close, in one pass per key."""

    method: Literal["sorted_neighbourhood"] = "sorted_neighbourhood"
    keys: list[Key] = pydantic.Field(min_length=1, title="Passes", description="One key to sort on for each pass.")
    window: int = pydantic.Field(
        5, ge=2, le=10_000, title="Window", description="All the records within a run of this many are paired."
    )

    @property
    def title(self) -> str:
        return f"window of {self.window} sorted by {', and by '.join(map(format_key, self.keys))}"

    @property
    def field_names(self) -> list[str]:
        return [part.field for key in self.keys for part in key]

    def count(self, records: EncodedRecords) -> int:
        """Exact for one pass over one source. Otherwise an upper bound: passes overlap, and pairs are filtered."""
        pair_count, (expanded, _) = 0, records.expand_values(self.field_names)
        for key in self.keys:
            record_count = int(np.count_nonzero(compute_key_codes(expanded, key) >= 0))
            window = min(self.window, record_count)
            pair_count += (window - 1) * (2 * record_count - window) // 2
        return min(pair_count, records.pair_space.pair_count)

    def pairs(self, records: EncodedRecords) -> Pairs:
        expanded, record_indices = records.expand_values(self.field_names)
        pairs = self._pair_neighbours(expanded)
        if record_indices is None:
            return pairs
        return records.pair_space.filter_pairs(Pairs.union([pairs.remap_records(record_indices)]))

    def _pair_neighbours(self, records: EncodedRecords) -> Pairs:
        pair_space = records.pair_space
        ranks = {f"pass {index}": rank_keys(records, key) for index, key in enumerate(self.keys)}
        # Ties are broken by the other keys, and then the sources are interleaved so that a window spans them.
        relative_rows = np.concatenate([np.arange(count) / max(count, 1) for count in pair_space.record_counts])
        frame = pl.DataFrame(ranks | {"relative_row": relative_rows, "record": np.arange(pair_space.record_count)})
        parts = []
        for name in ranks:
            tie_breakers = [column for column in frame.columns if column != name]
            order = frame.filter(pl.col(name) >= 0).sort(name, *tie_breakers)["record"].to_numpy()
            gaps = range(1, min(self.window, len(order)))
            parts += [pair_space.filter_pairs(Pairs.from_unordered(order[:-gap], order[gap:])) for gap in gaps]
        return Pairs.union(parts)
