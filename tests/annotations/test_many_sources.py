"""Projects with more than two sources. Every source has the ids r0, r1..., so an id alone identifies no record."""

from io import StringIO

import polars as pl
import pytest
from django.core.management import call_command
from django.urls import reverse

from annotations.models import Purpose, RequestedBy
from annotations.services.evaluation import audits, reference_sets
from annotations.services.evaluation.subgrouping import build_subgrouping
from annotations.services.gold import freezing
from annotations.services.gold.tables import build_gold_pair_table
from annotations.services.labels import imports
from annotations.services.labels.conflicts import find_conflicting_labels
from annotations.services.labels.queries import load_labels
from annotations.services.results import downloads, editing
from annotations.services.results.entities import refresh_entity_snapshot
from annotations.services.review import masking, queue, tasks
from annotations.services.review.context import load_review_context
from linkage.engine.data.versions import ADDED, REMOVED
from linkage.engine.errors import InputError
from linkage.models import Project
from linkage.services.datasets import diffs, sources, uploads
from linkage.services.runs import configurations, ground_truth
from tests.annotations.helpers import (
    add_rulings,
    add_to_queue,
    answer_next_task,
    configure_review,
    lease_pair,
    make_columns,
)
from tests.annotations.results.helpers import build_table, with_cell
from tests.support.customers import count_misplaced_records, generate_customer_tables
from tests.support.factories import add_dataset, add_member, get_admin, make_csv_file, make_project, run_project
from tests.support.fixture_cache import call_cached
from tests.tailor_web.api.conftest import make_admin_client
from tests.tailor_web.archives.helpers import export_archive


@pytest.fixture
def project(db):
    """Three sources without a run. The third has other headers."""
    third_table = pl.DataFrame(make_columns()).rename({"name": "title", "ssn": "code"})
    project = make_project("resolve", [make_columns(), make_columns(), third_table], run=False)
    configure_review(project, votes_per_pair=1, retrain=False)
    return project


def make_customer_project():
    return make_project("resolve", list(generate_customer_tables().values()))


@pytest.fixture
def customers(db):
    return call_cached(make_customer_project)


def mark_duplicate_free(project, *keys):
    for source in project.sources.filter(key__in=keys):
        sources.update_source(source, None, source.name, is_duplicate_free=True)


def queue_as_run(project, *pairs):
    queue.set_requested_by(project, [pair.pk for pair in add_to_queue(project, *pairs)], RequestedBy.RUN)


def list_labels(project, **filters):
    labels = load_labels(project).filter(**{"stale": False} | filters)
    return {(f"{a}:{id_a}", f"{b}:{id_b}"): match for _, a, id_a, b, id_b, match, *_ in labels.rows()}


def get_entity_ids(project):
    return {f"{source}:{key}": entity_id for source, key, entity_id in build_table(project, "crosswalk").rows()}


def index_by_members(entity_ids, keys):
    """Return each entity's id by the set of its records among `keys`."""
    return {frozenset(other for other in keys if entity_ids[other] == entity_ids[key]): entity_ids[key] for key in keys}


def test_equal_ids_in_other_sources_are_other_pairs(project):
    configure_review(project, imply_labels=False)
    add_rulings(project, ("a:r0", "b:r1", True), ("c:r1", "a:r0", False), ("a:r1", "a:r0", True))
    assert list_labels(project) == {("a:r0", "b:r1"): True, ("a:r0", "c:r1"): False, ("a:r0", "a:r1"): True}


def test_new_version_makes_only_the_labels_of_its_source_stale(project):
    add_rulings(project, ("a:r0", "b:r1", True), ("a:r0", "c:r1", True))
    add_dataset(project, with_cell(pl.DataFrame(make_columns()), "r1", "name", "changed"), "b")
    assert list(list_labels(project, stale=True)) == [("a:r0", "b:r1")]


def test_matches_imply_a_label_through_a_third_source(project, django_capture_on_commit_callbacks):
    queue_as_run(project, ("a:r0", "c:r2"), ("a:r0", "b:r2"))
    with django_capture_on_commit_callbacks(execute=True):
        add_rulings(project, ("a:r0", "b:r1", True), ("b:r1", "c:r2", True))
    assert list_labels(project, source="implied") == {("a:r0", "c:r2"): True}


def test_chain_that_joins_two_records_of_a_duplicate_free_source_is_a_conflict(project):
    add_rulings(project, ("a:r0", "b:r0", True), ("b:r0", "c:r0", True), ("a:r1", "c:r0", True))
    assert find_conflicting_labels([project]) == []
    mark_duplicate_free(project, "a")
    assert [len(conflict) for conflict in find_conflicting_labels([project])] == [3]


def test_pick_offers_the_candidates_of_one_duplicate_free_source(project):
    mark_duplicate_free(project, "b", "c")
    queue_as_run(project, ("a:r0", "c:r1"), ("a:r0", "c:r2"), ("a:r0", "b:r1"))
    answer_next_task(project, get_admin(project), picked_row=2)
    assert list_labels(project) == {("a:r0", "c:r1"): False, ("a:r0", "c:r2"): True}


def test_group_spans_the_sources_and_labels_all_its_pairs(project):
    mark_duplicate_free(project, "a", "b", "c")
    queue_as_run(project, ("a:r0", "b:r0"), ("b:r0", "c:r0"))
    answer_next_task(project, get_admin(project), entities="AA-")
    assert list_labels(project) == {("a:r0", "b:r0"): True, ("a:r0", "c:r0"): False, ("b:r0", "c:r0"): False}


def test_reveal_in_a_group_shows_the_requested_column_of_the_third_source(project, client):
    annotator = add_member(project)
    visibility = {"name": "shown", "title": "shown", "ssn": "masked", "code": "masked"}
    masking.save_column_visibility(load_review_context(project), get_admin(project), visibility)
    queue_as_run(project, ("a:r1", "b:r2"), ("b:r2", "c:r3"))
    client.force_login(annotator)
    page, lease = client.get(reverse("review", args=[project.pk])), lease_pair(project, annotator)
    assert len(tasks.load_task(load_review_context(project), lease).records) == 3 and "secret" not in page.text
    (index,) = (column.index for column in page.context["task_table"].columns if column.names == ["code"])
    client.post(reverse("reveal", args=[project.pk]), {"token": lease.token, "reveal": index})
    assert lease_pair(project, annotator).revealed == ["code"]


def test_label_file_with_an_ambiguous_id_is_rejected(project):
    file = make_csv_file({"id_a": ["r0"], "id_b": ["r1"], "match": ["Y"]})
    assert (
        "“r0” is an id in a.csv and b.csv and c.csv"
        in imports.upload_label_file(project, get_admin(project), file).job.error
    )


def test_gold_set_carries_the_sources_to_another_project(project):
    add_rulings(project, ("a:r0", "c:r1", True), ("b:r0", "b:r1", False))
    gold_set = freezing.freeze_gold_set(project, get_admin(project))
    gold_set.refresh_from_db()
    table = build_gold_pair_table(gold_set)
    assert table.select("b.name", "b.title").rows() == [(None, "name1"), ("name1", None)]
    other = make_project("resolve", [make_columns()] * 3, run=False)
    label_import = imports.upload_label_file(other, get_admin(other), make_csv_file(table))
    imports.apply_label_import(label_import, get_admin(other))
    assert list_labels(other) == list_labels(project)


def test_api_labels_take_a_side_or_a_name(project):
    api = make_admin_client(project)
    assert api.patch("/sources/c", name="News").json() == {"side": "c", "name": "News", "is_duplicate_free": False}
    label = {"source_a": "news", "id_a": "r1", "source_b": "b", "id_b": "r2", "match": True}
    assert api.post("/labels", labels=[label]).status_code == 201
    assert list_labels(project) == {("b:r2", "c:r1"): True}
    assert "no source “d”" in api.post("/labels", labels=[label | {"source_a": "d"}]).json()["detail"]


@pytest.mark.parametrize("name", ["SHOP", "a", "Z"])
def test_name_that_could_mean_another_source_is_rejected(project, name):
    first, second, _ = project.sources.all()
    sources.update_source(first, None, "Shop", is_duplicate_free=False)
    with pytest.raises(InputError, match=name):
        sources.update_source(second, None, name, is_duplicate_free=False)


def test_draft_of_a_new_source_changes_nothing_and_is_discarded_with_it(db):
    project = make_project("link", [make_columns()] * 2, run=False)
    datasets, draft = (
        project.get_current_datasets(),
        uploads.upload_draft(project, "c", make_csv_file(make_columns()), None),
    )
    assert (project.get_current_datasets(), project.sides) == (datasets, ["a", "b", "c"])
    uploads.discard_draft(draft)
    assert (project.kind, project.sides) == ("link", ["a", "b"])


def test_added_sources_keep_labels_and_entity_ids_and_extend_saved_fields(db):
    shop, billing, newsletter = generate_customer_tables().values()
    project = make_project(data=[shop], run=False)
    fields = [{"name": "full_name", "type": "person"}, {"name": "email", "type": "email"}]
    configurations.set_project_config(project, None, {"fields": fields})
    add_rulings(project, ("r0", "r1", True), ("r20", "r40", False))
    run_project(project)
    labels, entity_ids = list_labels(project), get_entity_ids(project)
    for side, table in ("b", billing), ("c", newsletter):
        add_dataset(project, table, side)
        project.refresh_from_db()
        run_project(project)
        assert list_labels(project) == labels
        previous_ids, entity_ids = entity_ids, get_entity_ids(project)
        previous, current = (index_by_members(ids, previous_ids) for ids in (previous_ids, entity_ids))
        unchanged_entities = previous.keys() & current.keys()
        assert len(unchanged_entities) > len(previous) / 2
        assert all(previous[members] == current[members] for members in unchanged_entities)
    assert project.current_run.config["fields"][0]["source_columns"] == [["full_name"], ["first_name", "last_name"], []]
    assert entity_ids["a:r30"] == entity_ids["b:r10"] == entity_ids["c:r0"]


def test_two_sources_are_deduplicated_and_linked_in_one_run(db):
    project = make_project("resolve", list(generate_customer_tables().values())[:2])
    entity_ids = get_entity_ids(project)
    assert entity_ids["a:r20"] == entity_ids["a:r40"] == entity_ids["b:r0"]


def test_only_a_label_joins_two_records_of_a_duplicate_free_source(customers):
    mark_duplicate_free(customers, "a")
    add_rulings(customers, ("a:r20", "a:r40", True))
    run_project(customers)
    table = build_table(customers, "table-a")
    assert table.filter(pl.col("entity_id").is_duplicated())["id"].to_list() == ["r20", "r40"]


def test_linking_can_be_switched_to_combining(db, client):
    project = make_project("link", list(generate_customer_tables().values())[:2])
    client.force_login(get_admin(project))
    client.post(reverse("project_settings", args=[project.pk]), {"name": "Both", "kind": "resolve"})
    project.refresh_from_db()
    entity_ids = get_entity_ids(project)
    editing.merge_entities(refresh_entity_snapshot(project), get_admin(project), entity_ids["a:r0"], entity_ids["a:r1"])
    entity_ids = get_entity_ids(project)
    assert entity_ids["a:r0"] == entity_ids["a:r1"]
    assert run_project(project).pair_space.source_pairs == [(0, 0), (0, 1), (1, 1)]


def test_pages_show_the_records_of_every_source(customers, client):
    client.force_login(get_admin(customers))
    entity_page = client.get(reverse("entity", args=[customers.pk, get_entity_ids(customers)["c:r0"]]))
    shop_name, billing_name, newsletter_name = (member.cells[0] for member in entity_page.context["members"])
    assert shop_name.value == billing_name.value and newsletter_name.is_absent
    pair_key = {"source_a": "c", "key_a": "r0", "source_b": "b", "key_b": "r10"}
    pair_query = {"source_a": "c", "a": "r0", "source_b": "b", "b": "r10"}
    pages = [
        client.get(reverse("pair", args=[customers.pk, "current"]), pair_query),
        client.post(reverse("take_up_pair", args=[customers.pk]), pair_key, follow=True),
        client.post(
            reverse("lookup", args=[customers.pk]), {"c2": generate_customer_tables()["newsletter"]["email"][0]}
        ),
    ]
    for page in pages:
        assert "b.csv" in page.text and "c.csv" in page.text and shop_name.value.split()[-1] in page.text


def test_diff_lists_the_records_of_a_source_that_one_version_lacks(project):
    datasets = project.get_current_datasets()
    added, removed = diffs.diff_datasets(datasets[:1], datasets), diffs.diff_datasets(datasets, datasets[:1])
    assert (
        added.filter(change=ADDED)["new"].to_list()
        == removed.filter(change=REMOVED)["old"].to_list()
        == [*range(12, 36)]
    )


def test_overlap_and_downloads_describe_the_same_entities(customers):
    result, api = refresh_entity_snapshot(customers), make_admin_client(customers)
    tables = {name: kind.build_table() for name, kind in downloads.get_download_kinds(result).items()}
    assert count_misplaced_records(tables["crosswalk"]) <= 8
    entity_ids = {(source, key): entity_id for source, key, entity_id in tables["crosswalk"].rows()}
    for member in "ab":
        rows = tables["pairs"].select(f"source_{member}", f"id_{member}", f"entity_id_{member}").rows()
        assert all(entity_ids[source, key] == entity_id for source, key, entity_id in rows)
    sides = tables["crosswalk"].group_by("entity_id").agg(pl.col("source").unique().sort().str.join(""))["source"]
    combinations = api.get("/overlap").json()["combinations"]
    assert {"".join(row["sources"]): row["entity_count"] for row in combinations} == dict(sides.value_counts().rows())
    assert api.get("/runs/current").json()["dataset_ids"] == [dataset.pk for dataset in result.run.datasets]
    pair = api.get("/runs/current/pair", source_a="c", id_a="r0", source_b="b", id_b="r10").json()
    assert (pair["a"]["side"], pair["b"]["side"], pair["decision"]) == ("b", "c", "matched")
    hits = api.post("/look-up", record={"email": generate_customer_tables()["newsletter"]["email"][0]}).json()["items"]
    assert {(hit["record"]["side"], hit["record"]["id"]) for hit in hits[:3]} == {
        ("a", "r30"),
        ("b", "r10"),
        ("c", "r0"),
    }


def test_truth_audit_and_subgroups_cover_every_source_pair(customers):
    true_pairs = {"source_a": ["c", "a"], "id_a": ["r0", "r20"], "source_b": ["b", "a"], "id_b": ["r10", "r40"]}
    truth = ground_truth.save_ground_truth(customers, pl.DataFrame(true_pairs).write_csv().encode(), "truth.csv")
    run, reference = customers.current_run, reference_sets.get_reference_sets(customers)["truth"]
    assert reference.evaluate_run(run).metric_rows[0].counts.tp == truth.pair_count == 2
    evaluations = reference.evaluate_subgroups(run, build_subgrouping(run, "c:email")).values()
    assert [evaluation.metric_rows[0].counts.tp for evaluation in evaluations] == [1, 1]
    audits.start_audit(customers, get_admin(customers), 100)
    source_pairs = customers.queued_pairs.filter(purpose=Purpose.AUDIT).values_list("source_a", "source_b")
    assert set(source_pairs) >= {("a", "b"), ("a", "c"), ("b", "c")}


def test_edit_survives_an_update_and_an_archive(customers, tmp_path):
    admin, entity_ids = get_admin(customers), get_entity_ids(customers)
    editing.split_entity(
        refresh_entity_snapshot(customers), admin, entity_ids["c:r0"], [list(entity_ids).index("c:r0")]
    )
    entity_ids = get_entity_ids(customers)
    assert entity_ids["a:r30"] == entity_ids["b:r10"] != entity_ids["c:r0"]
    add_dataset(customers, generate_customer_tables()["billing"].head(39).reverse(), "b")
    assert run_project(customers).summary["fresh_records"] == 0
    del entity_ids["b:r39"]
    assert get_entity_ids(customers) == entity_ids
    call_command("import_project", export_archive(customers, tmp_path), admin=admin.username, stdout=StringIO())
    imported = Project.objects.latest("pk")
    assert (get_entity_ids(imported), list_labels(imported)) == (entity_ids, list_labels(customers))
