"""An index of each record's most probable candidates, so that a page reads two rows instead of all scored pairs.

The file is an array of record_count × ALTERNATIVES_PER_RECORD record indices, padded with NO_RECORD.
"""

import numpy as np
import polars as pl

from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_content import PairContent
from linkage.engine.arrays import concatenate_ranges
from linkage.models import Run
from linkage.services.datasets.records import get_record_offsets
from linkage.services.runs import outputs
from linkage.storage import files as storage

# One of these is usually the other record of the displayed pair.
ALTERNATIVES_PER_RECORD = 4
MIN_PROBABILITY = 0.01
NO_RECORD = -1
INDEX_DTYPE = np.dtype("<i4")


def write_alternatives_index(run: Run) -> None:
    """An after_run hook."""
    pairs = outputs.scan_pairs(run).filter(pl.col("probability") >= MIN_PROBABILITY).select("left", "right").collect()
    # The pairs are in order of decreasing probability. Flattened, entries i and i ^ 1 are the records of one pair.
    entries = pairs.to_numpy(order="c").ravel()
    sort_keys = np.sort(entries.astype(np.int64) << 32 | np.arange(len(entries)))
    record_indices, candidate_indices = sort_keys >> 32, entries[sort_keys & 0xFFFFFFFF ^ 1]
    candidate_counts = np.bincount(record_indices)
    ranks = concatenate_ranges(np.zeros_like(candidate_counts), candidate_counts)
    is_retained = ranks < ALTERNATIVES_PER_RECORD
    index = np.full((run.pair_space.record_count, ALTERNATIVES_PER_RECORD), NO_RECORD, INDEX_DTYPE)
    index[record_indices[is_retained], ranks[is_retained]] = candidate_indices[is_retained]
    with storage.write_stored_file(get_index_file_name(run)) as target:
        index.tofile(target)


def find_alternative_indices(context: ReviewContext, content: PairContent) -> list[list[int]]:
    """Return the record indices of the other candidates of the left and of the right record.

    Both lists are empty if the current run was made on earlier dataset versions.
    """
    run = context.run
    if run is None or content.records is None:
        return [[], []]
    offsets = get_record_offsets(context.datasets)
    pair_indices = [offsets[record.dataset.source_index] + record.row for record in content.records]
    path = storage.get_storage_path(get_index_file_name(run))
    row_bytes = ALTERNATIVES_PER_RECORD * INDEX_DTYPE.itemsize
    rows = (np.fromfile(path, INDEX_DTYPE, ALTERNATIVES_PER_RECORD, offset=index * row_bytes) for index in pair_indices)
    excluded_indices = {NO_RECORD, *pair_indices}
    return [
        [index for index in row.tolist() if index not in excluded_indices][: ALTERNATIVES_PER_RECORD - 1]
        for row in rows
    ]


def get_index_file_name(run: Run) -> str:
    return f"{run.directory}/rivals.bin"
