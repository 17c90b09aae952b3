"""Here for the walk over every route, which leaves no page out."""

from itertools import combinations
from shutil import copytree
from uuid import uuid4

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.models import Purpose, ReviewSettings, Status
from annotations.services.results import entities
from annotations.services.review import adjudication, guidelines
from annotations.services.review.context import load_review_context
from linkage.models import Role
from linkage.services.projects import members
from linkage.storage import files as storage
from tests.annotations.helpers import add_rulings, add_to_queue, vote_on_next_pair
from tests.annotations.results.helpers import merge_by_record_ids
from tests.privacy.walking import RouteClient, list_routes
from tests.support.factories import add_member, make_project
from tests.support.populated_project import make_id_pair, make_record_id


def count_queries_by_route(route_client):
    entities.refresh_entity_snapshot(route_client.scenario.project)
    counts = {}
    for route in list_routes():
        if "GET" in route.methods:
            with CaptureQueriesContext(connection) as queries:
                response = route_client.request(route)
            if response.status_code == 200:
                counts[route.name] = len(queries)
    return counts


def copy_row(row, **changes):
    directory = getattr(row, "directory", None)
    row.pk, row._state.adding = None, True
    vars(row).update(changes)
    row.save()
    if directory != getattr(row, "directory", None):
        copytree(storage.get_storage_path(directory), storage.get_storage_path(row.directory))


def add_disputed_pair(project, record_index):
    key_a, key_b = make_id_pair(record_index, 59)
    add_to_queue(project, (key_a, key_b))
    pairs = project.queued_pairs.filter(purpose=Purpose.REVIEW, key_a=key_a, key_b=key_b)
    pairs.update(status=Status.DISPUTED)
    return pairs.get()


def add_control_pair(scenario, record_index):
    context, pair = load_review_context(scenario.project), add_disputed_pair(scenario.project, record_index)
    state = adjudication.get_ruling_state(context, pair)
    adjudication.adjudicate_pair(context, scenario.admin, pair, True, "", uuid4(), state)
    adjudication.create_control_pair(context, scenario.admin, pair)


def add_rows_of_every_model(scenario):
    project, admin = scenario.project, scenario.admin
    add_to_queue(project, *(make_id_pair(n, 60 + n) for n in range(8, 14)))
    voters = [admin, add_member(project), add_member(project)]
    for _ in range(5):
        for voter, answer in zip(voters, ("match", "non_match", "unsure"), strict=True):
            vote_on_next_pair(project, voter, answer)
    for version in 1, 2:
        add_disputed_pair(project, 50 + version)
        add_control_pair(scenario, 52 + version)
        guidelines.publish_guideline(project, admin, f"Version {version + 1}", based_on=version)
        members.create_invitation(project, Role.ANNOTATOR, "", admin)
        merge_by_record_ids(project, make_record_id(42 + 2 * version), make_record_id(43 + 2 * version))
        add_member(make_project(data=False, admin=admin))
        copy_row(project.configurations.first(), name=f"Copy {version}")
        copy_row(project.datasets.get(version=1), version=None)
        copy_row(project.runs.earliest("pk"), number=10 + version)
        project.runs.latest("pk").input_datasets.set(project.current_run.datasets)
        copy_row(admin.api_tokens.first(), digest=f"copy{version}")
        for rows in project.experiments, project.downloads, project.label_imports:
            copy_row(rows.first())
        copy_row(project.gold_sets.first(), number=1 + version)


def test_no_page_or_api_call_takes_more_queries_as_the_project_grows(scenario):
    ReviewSettings.objects.update(retrain=False, combine_pairs=False)
    # An empty list takes fewer queries, so there is a vote, a dispute, a control pair and a label conflict.
    vote_on_next_pair(scenario.project, scenario.admin, "match")
    add_disputed_pair(scenario.project, 50)
    add_control_pair(scenario, 49)
    add_rulings(scenario.project, *((*make_id_pair(*pair), pair != (55, 57)) for pair in combinations((55, 56, 57), 2)))
    route_client = RouteClient(scenario, scenario.admin)
    previous_counts = count_queries_by_route(route_client)
    add_rows_of_every_model(scenario)
    counts = count_queries_by_route(route_client)
    assert len(previous_counts) > 80
    assert {name: (count, counts[name]) for name, count in previous_counts.items() if counts[name] > count} == {}
