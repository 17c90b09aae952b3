"""Votes and rulings apply to one fingerprint of a pair. When it changes, the label is stale and is queued again."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from django.db import transaction

from annotations.models import MISSING_RECORD_FINGERPRINT, Purpose, QueuedPair, RequestedBy
from annotations.services.db.raw_sql import fetch_frame
from annotations.services.db.throttling import throttle_id_batches
from annotations.services.review import queries, status
from annotations.services.review.consensus import ConsensusRules
from linkage.models import Dataset, Project
from linkage.services.datasets import records
from linkage.services.datasets.label_hashes import scan_label_hashes
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA


class AffectedLabels(NamedTuple):
    changed_count: int
    """Labels on a record that has changed."""
    removed_count: int
    """Labels on a record that was removed."""


def compute_pair_fingerprint(left: records.Record, right: records.Record) -> str:
    return f"{left.label_hash}:{right.label_hash}"


def set_pair_fingerprint(pair: QueuedPair, fingerprint: str) -> bool:
    """Store the fingerprint of a locked pair. Return whether it changed; the caller must then update its status."""
    if pair.fingerprint == fingerprint:
        return False
    if pair.fingerprint:
        if pair.match is not None:
            pair.stale_match = pair.match
            pair.asked_by = RequestedBy.REQUEST
        if pair.purpose == Purpose.KNOWN:
            pair.asked_by = RequestedBy.NOBODY
        pair.complete = False
    pair.fingerprint = fingerprint
    pair.save(update_fields=["fingerprint", "stale_match", "asked_by", "complete"])
    return True


def find_changed_pairs(project: Project, datasets: Sequence[Dataset]) -> pl.DataFrame:
    """Return id, match and new_fingerprint of the answered pairs whose fingerprint differs in `datasets`."""
    answered_pairs = project.queued_pairs.filter(fingerprint__gt="").exclude(purpose=Purpose.NAME)
    pairs = fetch_frame(answered_pairs, id=int, **PAIR_KEY_SCHEMA, fingerprint=str, match=bool)
    if pairs.is_empty() or not datasets:
        return pl.DataFrame(schema={"id": int, "match": bool, "new_fingerprint": str})
    pairs = add_current_fingerprints(pairs, datasets)
    return pairs.filter(pl.col("new_fingerprint") != pl.col("fingerprint")).select("id", "match", "new_fingerprint")


def add_current_fingerprints(pairs: pl.DataFrame, datasets: Sequence[Dataset]) -> pl.DataFrame:
    """Add new_fingerprint, the fingerprint in `datasets`, to pair keys."""
    is_paired = pl.col("key").is_in(pl.concat([pairs["key_a"], pairs["key_b"]]).implode())
    hashes = pl.concat(
        scan_label_hashes(dataset).filter(is_paired).with_columns(source=pl.lit(dataset.side)) for dataset in datasets
    ).collect()
    for suffix in "_a", "_b":
        suffixed_hashes = hashes.select(pl.all().name.suffix(suffix))
        pairs = pairs.join(suffixed_hashes, on=[f"source{suffix}", f"key{suffix}"], how="left", maintain_order="left")
    fingerprint = pl.concat_str("label_hash_a", "label_hash_b", separator=":").fill_null(MISSING_RECORD_FINGERPRINT)
    return pairs.with_columns(new_fingerprint=fingerprint).drop("label_hash_a", "label_hash_b")


def count_affected_labels(draft: Dataset) -> AffectedLabels:
    """Count the effective labels that accepting `draft` would invalidate."""
    datasets = [draft if dataset.side == draft.side else dataset for dataset in draft.project.get_current_datasets()]
    labels = find_changed_pairs(draft.project, datasets).drop_nulls("match")
    removed_count = len(labels.filter(new_fingerprint=MISSING_RECORD_FINGERPRINT))
    return AffectedLabels(len(labels) - removed_count, removed_count)


def refresh_pair_fingerprints(project: Project, datasets: Sequence[Dataset], rules: ConsensusRules) -> None:
    new_fingerprints = dict(find_changed_pairs(project, datasets).select("id", "new_fingerprint").rows())
    for batch in throttle_id_batches(new_fingerprints):
        with transaction.atomic():
            pairs = queries.lock_pairs(batch)
            for pair in pairs:
                set_pair_fingerprint(pair, new_fingerprints[pair.pk])
            status.update_pair_status(pairs, rules)
