import polars as pl

from linkage.models import Grouping
from linkage.services.datasets import diffs
from linkage.services.entities import snapshots

KEYED_MEMBER_SCHEMA = pl.Schema({"side": pl.String, "key": pl.String, "record": pl.Int32, "entity_id": pl.Int64})


def load_keyed_members(snapshot: Grouping) -> pl.DataFrame:
    """Return a row of `KEYED_MEMBER_SCHEMA` per record, in order. Its side and key are valid in any data version."""
    members = snapshots.read_snapshot_table(snapshot, "members")
    return members.hstack(diffs.identify_records(snapshot.datasets, members["record"])).select(*KEYED_MEMBER_SCHEMA)
