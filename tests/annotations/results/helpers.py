"""People with planted copies, so that the entities do not depend on the model's accuracy."""

import polars as pl

from annotations.services.results import downloads, editing
from annotations.services.results.entities import refresh_entity_snapshot
from linkage.engine import synthetic
from linkage.services.datasets import records
from linkage.services.entities import snapshots
from tests.support.factories import add_dataset, get_admin, make_project, run_project


def generate_distinct_people(count=60, seed=0):
    generated = synthetic.generate_records(synthetic.GeneratorSettings(records=3 * count, seed=seed))
    return generated.a.filter(~pl.col("id").is_in(generated.truth["id_b"].implode())).drop_nulls().head(count)


def with_id_prefix(table, prefix):
    return table.with_columns(id=pl.format("{}{}", pl.lit(prefix), pl.int_range(pl.len())))


def make_planted_table():
    """p0 to p59 are different people. q0 to q19 are copies of the first twenty, and r0 to r4 of the first five."""
    base = generate_distinct_people()
    return pl.concat([with_id_prefix(base, "p"), with_id_prefix(base.head(20), "q"), with_id_prefix(base.head(5), "r")])


def make_planted_project(kind="deduplicate", table=None):
    table = make_planted_table() if table is None else table
    sources = [table.head(60), table.tail(-60).rename({"last_name": "surname"})] if kind == "link" else [table]
    return make_project(kind, sources)


def with_cell(table, record_id, column, value):
    return table.with_columns(pl.when(pl.col("id") == record_id).then(pl.lit(value)).otherwise(column).alias(column))


def without_records(table, *record_ids):
    return table.filter(~pl.col("id").is_in(record_ids))


def upload_and_run(project, table):
    add_dataset(project, table)
    return run_project(project)


def get_entity_ids(project):
    """Return each record's entity id, by record id."""
    result = refresh_entity_snapshot(project)
    record_ids = pl.concat(map(records.load_record_ids, result.run.datasets))
    return dict(zip(record_ids, snapshots.read_snapshot_table(result.snapshot, "members")["entity_id"], strict=True))


def get_record_index(project, record_id):
    return list(get_entity_ids(project)).index(record_id)


def split_off_records(project, *record_ids):
    indices = [get_record_index(project, record_id) for record_id in record_ids]
    entity_id = get_entity_ids(project)[record_ids[0]]
    return editing.split_entity(refresh_entity_snapshot(project), get_admin(project), entity_id, indices)


def merge_by_record_ids(project, record_id, other_record_id):
    entity_ids = get_entity_ids(project)
    result = refresh_entity_snapshot(project)
    return editing.merge_entities(result, get_admin(project), entity_ids[record_id], entity_ids[other_record_id])


def undo_edit(batch):
    return editing.undo_entity_edit(batch, get_admin(batch.project))


def override_value(project, record_id, column, choice):
    """Override a merged value of the entity that holds `record_id`."""
    entity_id = get_entity_ids(project)[record_id]
    editing.override_merged_value(refresh_entity_snapshot(project), get_admin(project), entity_id, column, choice)


def build_table(project, kind):
    return downloads.get_download_kinds(refresh_entity_snapshot(project))[kind].build_table()


def get_merged_row(project, record_id):
    is_entity = pl.col("entity_id") == get_entity_ids(project)[record_id]
    return build_table(project, "deduplicated-sources").row(by_predicate=is_entity, named=True)


def get_page_url(project, page):
    return f"/projects/{project.pk}/{page}"


def post_edit(client, project, record_id, action, **data):
    data = {"data_version": refresh_entity_snapshot(project).data_version} | data
    url = get_page_url(project, f"entities/{get_entity_ids(project)[record_id]}/{action}/")
    return client.post(url, data, follow=True)
