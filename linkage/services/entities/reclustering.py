"""Builds a project's next entity snapshot: a run's clusters under the current labels, with persistent ids."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from django.db.models import Max
from django.utils import timezone

from linkage.engine.clustering.agglomerative import merge_along_edges
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.versions import ADDED, REMOVED
from linkage.engine.entities import suspicion
from linkage.engine.entities.ids import EVENT_SCHEMA, ID_SCHEMA, assign_entity_ids
from linkage.models import Grouping, Run
from linkage.services.datasets import diffs
from linkage.services.datasets.record_keys import RecordKey, find_record_indices
from linkage.services.entities import overrides, snapshots
from linkage.services.runs import label_overlay, outputs

HISTORY_SCHEMA = pl.Schema([*EVENT_SCHEMA.items(), ("at", pl.Datetime("us", "UTC")), ("cause", pl.String())])
REMOVED_RECORD_SCHEMA = pl.Schema({"side": pl.String, "key": pl.String, "former_id": pl.Int64})


def recluster_entities(
    run: Run, labels: pl.DataFrame, labels_digest: str, separated_keys: Collection[RecordKey] = ()
) -> Grouping | None:
    """`labels` has the pair key, match and pair. Return None if another process saved a snapshot meanwhile.

    Where an entity splits into equal parts, its id does not go to the part with `separated_keys`.
    """
    maxima = run.project.groupings.aggregate(number=Max("number", default=0), next_id=Max("next_id", default=1))
    previous = snapshots.get_latest_snapshot(run.project)
    if previous:
        overrides.update_override_records(previous, separated_keys)
    labels = label_overlay.add_record_indices(run, labels)
    labels = labels.with_columns(label_overlay.flag_label_conflicts(run, labels))
    previous_ids, removed_ids = _load_previous_ids(run, previous)
    members = _load_run_clusters(run, labels).hstack(previous_ids.select(ID_SCHEMA.names()))
    is_affected = _mark_affected_records(run, previous, members, previous_ids, labels)
    affected = members.filter(is_affected)
    separated_indices = list(find_record_indices(run.datasets, separated_keys).values())
    prioritized = affected
    if separated_indices:
        prioritized = affected.sort(pl.col("record").is_in(separated_indices), maintain_order=True)
    cluster_ids = _recluster_relabelled_records(run, prioritized, labels)
    assignment = assign_entity_ids(cluster_ids, prioritized, maxima["next_id"])
    members = _apply_id_assignment(members, prioritized["record"], assignment.ids)

    conflicts = labels.filter("broken")
    links = label_overlay.load_scored_or_labelled_pairs(
        run, labels, None if is_affected.all() else affected["record"], suspicion.MIN_LINK_PROBABILITY
    )
    entities = suspicion.summarize_entities(
        members.filter(is_affected), links, pl.concat([conflicts["left"], conflicts["right"]])
    )
    if previous:
        unaffected = _load_entity_summaries(previous, members["entity_id"].filter(~is_affected))
        entities = pl.concat([unaffected.select(entities.columns), entities])
    entities = suspicion.rank_suspicious_entities(entities)
    cause = "Labels" if previous and previous.run_id == run.pk else str(run)
    events = assignment.events.with_columns(at=timezone.now(), cause=pl.lit(cause))
    history = pl.concat(
        [snapshots.read_snapshot_table(previous, "history") if previous else HISTORY_SCHEMA.to_frame(), events]
    )
    return snapshots.save_snapshot(
        run.project,
        run.datasets,
        {"members": members, "entities": entities, "labels": labels, "history": history, "departed": removed_ids},
        number=maxima["number"] + 1,
        run=run,
        labels_stamp=labels_digest,
        next_id=assignment.next_id,
        counts=count_entities(len(members), entities, labels),
    )


def count_entities(record_count: int, entities: pl.DataFrame, labels: pl.DataFrame) -> dict[str, Any]:
    """Return `Grouping.counts` for a snapshot's tables `entities` and `labels`."""
    return {
        "records": record_count,
        "entities": record_count - entities["size"].sum() + len(entities),
        "several": (entities["size"] > 1).sum(),
        "suspicious": entities["suspicious"].sum(),
        "broken": labels["broken"].sum(),
    }


def _mark_affected_records(
    run: Run, previous: Grouping | None, members: pl.DataFrame, previous_ids: pl.DataFrame, labels: pl.DataFrame
) -> pl.Series:
    """Mark the records whose entities may differ from those of the previous snapshot."""
    if previous is None or previous.run_id is None or previous.run_id not in (run.pk, run.updated_from_id):
        return pl.repeat(True, len(members), eager=True)
    is_relabelled = members["amended"] | previous_ids["amended"].fill_null(True)
    if previous.run_id != run.pk:
        return is_relabelled | members["reached"]
    # Labels are compared by record, since an archive import renumbers their pairs.
    columns = [*outputs.RECORD_INDEX_COLUMNS, "match"]
    previous_labels = snapshots.scan_snapshot_table(previous, "labels").select(columns).collect()
    all_labels = pl.concat([labels.select(columns), previous_labels], how="vertical_relaxed")
    changed_labels = all_labels.filter(all_labels.is_unique())
    # Clusters affect each other only through a labelled pair, or one that labels could make a match.
    min_probability = label_overlay.get_min_relevant_probability(outputs.get_run_thresholds(run))
    record_indices = members["record"].filter(is_relabelled)
    links = label_overlay.load_scored_or_labelled_pairs(run, all_labels, record_indices, min_probability)
    group_ids = merge_along_edges(members["cluster_id"].to_numpy(), Pairs.from_frame(links))
    return is_relabelled & pl.Series(np.isin(group_ids, group_ids[changed_labels["left"].to_numpy()]))


def _load_entity_summaries(snapshot: Grouping, entity_ids: pl.Series) -> pl.DataFrame:
    entities, is_requested = snapshots.read_snapshot_table(snapshot, "entities"), np.zeros(snapshot.next_id, bool)
    is_requested[entity_ids.to_numpy()] = True
    return entities.filter(is_requested[entities["entity_id"].to_numpy()])


def _load_run_clusters(run: Run, labels: pl.DataFrame) -> pl.DataFrame:
    """Return each record's cluster in the run, and `amended`: whether a label on that cluster has changed since."""
    members = outputs.scan_clusters(run).select("record", "reached", cluster_id="entity").collect()
    # A label on one cluster can remove the constraint that kept a match rule from joining it with another.
    rule_pairs = outputs.load_rules(run).generate_match_pairs(run.pair_space)
    group_ids = pl.Series(merge_along_edges(members["cluster_id"].to_numpy(), rule_pairs))
    relabelled_group_ids = group_ids.gather(label_overlay.find_relabelled_records(run, labels))
    return members.with_columns(amended=group_ids.is_in(relabelled_group_ids.implode()))


def _recluster_relabelled_records(run: Run, members: pl.DataFrame, labels: pl.DataFrame) -> pl.Series:
    record_indices = members.filter("amended")["record"]
    if record_indices.is_empty():
        return members["cluster_id"]
    _, clustering = label_overlay.apply_labels(
        run, label_overlay.load_scored_or_labelled_pairs(run, labels, record_indices)
    )
    return (
        pl.Series(clustering.cluster_ids).gather(members["record"]).zip_with(members["amended"], members["cluster_id"])
    )


def _apply_id_assignment(members: pl.DataFrame, record_indices: pl.Series, ids: pl.DataFrame) -> pl.DataFrame:
    members = members.drop("cluster_id", "reached").with_columns(
        members[new.name].clone().scatter(record_indices, new) for new in ids
    )
    former_ids = members["former_id"].drop_nulls().implode()
    # An id that is in use again cannot be restored to another entity.
    is_restored = pl.col("former_id").is_in(ids["entity_id"].filter(ids["entity_id"].is_in(former_ids)).implode())
    return members.with_columns(former_id=pl.when(~is_restored).then("former_id"))


def _load_previous_ids(run: Run, previous: Grouping | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the previous ids of the run's records, and the last ids of removed records, which may be added again."""
    no_ids = ID_SCHEMA.to_frame().clear(run.pair_space.record_count)
    if previous is None:
        return no_ids, REMOVED_RECORD_SCHEMA.to_frame()
    members = snapshots.read_snapshot_table(previous, "members")
    removed_ids = snapshots.read_snapshot_table(previous, "departed")
    if previous.datasets == run.datasets:
        return members, removed_ids
    diff = diffs.diff_datasets(previous.datasets, run.datasets)
    present = diff.drop_nulls("new").sort("new")
    previous_ids = members.select(*ID_SCHEMA.names(), "amended")[present["old"]]
    added, removed = diff.filter(change=ADDED)["new"], diff.filter(change=REMOVED)["old"]
    added_records = diffs.identify_records(run.datasets, added).select("side", "key")
    restored_ids = added_records.join(removed_ids, on=["side", "key"], how="left", maintain_order="left")["former_id"]
    ids_in_use = previous_ids["entity_id"].filter(previous_ids["entity_id"].is_in(restored_ids.drop_nulls().implode()))
    restored_ids = restored_ids.set(restored_ids.is_in(ids_in_use.implode()).fill_null(False), None)
    newly_removed_ids = diffs.identify_records(previous.datasets, removed).select(
        "side", "key", former_id=members["entity_id"].gather(removed)
    )
    return (
        previous_ids.with_columns(previous_ids["former_id"].scatter(added, restored_ids)),
        pl.concat([removed_ids.join(added_records, on=["side", "key"], how="anti"), newly_removed_ids]),
    )
