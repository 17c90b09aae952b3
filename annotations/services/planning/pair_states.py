"""The decisions of a run under the project's current labels."""

import polars as pl

from annotations.models import Ruling
from annotations.services.db.raw_sql import fetch_frame
from annotations.services.labels.queries import IS_INFERRED, load_labels
from annotations.services.results.decisions import load_snapshot_decisions
from annotations.services.results.entities import CurrentResult
from linkage.models import Run
from linkage.services.entities import snapshots
from linkage.services.runs import label_overlay
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS


def load_pair_states(run: Run) -> pl.DataFrame:
    """Return the rows of `decide_under_labels`, with is_inferred, which is null for an unlabelled pair."""
    labels = label_overlay.add_record_indices(run, load_labels(run.project).filter(stale=False))
    origins = labels.select(*RECORD_INDEX_COLUMNS, is_inferred=IS_INFERRED)
    pairs = label_overlay.decide_under_labels(run, labels)
    return pairs.join(origins, on=RECORD_INDEX_COLUMNS, how="left", maintain_order="left")


def load_snapshot_pair_states(result: CurrentResult) -> pl.DataFrame:
    """Like `load_pair_states`, under the labels of the snapshot."""
    inferred_ids = fetch_frame(Ruling.objects.filter(batch__project=result.project).inferred(), pair=int)["pair"]
    origins = snapshots.scan_snapshot_table(result.snapshot, "labels").select(
        *RECORD_INDEX_COLUMNS, is_inferred=pl.col("pair").is_in(inferred_ids.implode())
    )
    pairs = load_snapshot_decisions(result)
    labelled_pairs = pairs.drop_nulls("match").join(origins.collect(), on=RECORD_INDEX_COLUMNS)
    return pl.concat([labelled_pairs, pairs.filter(pl.col("match").is_null())], how="diagonal")
