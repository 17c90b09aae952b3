import re

from django.contrib.auth.models import User

from linkage.models import Job
from tests.annotations.helpers import make_columns
from tests.privacy.routes import ALLOWED
from tests.privacy.walking import RouteClient, list_routes, snapshot_files
from tests.support.factories import get_admin, make_project

# An entity's id counts within its project, so another project's cannot be named.
SAME_IN_ANY_PROJECT = {"project_id", "side", "entity_id"}
SITE_PARAMETERS = {"user_id", "connection_id"}
PROJECT_CONTENT = re.compile(r"x-markup|own\d+(key|shown|hidden|masked)")


def get_denial_status(response):
    if response.status_code == 302 and response.url.startswith("/sign-in/?next="):
        return 401
    return response.status_code if response.status_code in (401, 403, 404) else None


def test_every_route_has_an_access_rule():
    assert sorted(route.name for route in list_routes()) == sorted(ALLOWED)


def test_every_route_admits_only_its_allowed_roles(scenario, tmp_path, settings):
    other_project = make_project(data=[make_columns()])
    users = {
        "anonymous": None,
        "outsider": get_admin(other_project),
        "site admin": User.objects.create_superuser("root"),
        "annotator": scenario.annotator,
        "adjudicator": scenario.adjudicator,
        "admin": scenario.admin,
    }
    route_clients = {name: RouteClient(scenario, user) for name, user in users.items()}
    restore_files, violations = snapshot_files(tmp_path / "snapshot"), []
    Job.objects.filter(pk=scenario.arguments["job_id"]).update(user=None)
    settings.JOBS_INLINE = False

    def get_denial_statuses(name, route, **overrides):
        statuses = set()
        for method in route.methods:
            response = route_clients[name].request(route, method, **overrides)
            if response.status_code >= 500 and route.name != "health":
                violations.append(f"{method} {route.name} fails for {name}")
            if get_denial_status(response) and PROJECT_CONTENT.search(response.body.rpartition("<main")[2]):
                violations.append(f"{method} {route.name} refuses {name}, but shows something of the project")
            if response.status_code != 405:
                statuses.add(get_denial_status(response))
            if method != "GET" and not get_denial_status(response):
                restore_files()
        return statuses

    for route in list_routes():
        for name in route_clients:
            if name in ALLOWED[route.name]:
                expected = {None}
            elif name == "anonymous":
                expected = {401}
            elif name in ("outsider", "site admin") and set(route.parameters) - SITE_PARAMETERS:
                # They do not learn that it exists.
                expected = {404}
            else:
                expected = {403, 404}
            if not (statuses := get_denial_statuses(name, route)) or statuses - expected:
                violations.append(f"{route.name} gives {name} {statuses}, not {expected}")
        if "project_id" in route.parameters and set(route.parameters) - SAME_IN_ANY_PROJECT:
            statuses = get_denial_statuses("outsider", route, project_id=other_project.pk)
            if statuses != {404}:
                violations.append(f"{route.name} gives {statuses} for another project's object")
    assert violations == []


def test_ids_of_another_project_in_a_query_or_form_disclose_nothing(scenario, settings):
    other_project = make_project(data=[make_columns()])
    outsider = RouteClient(scenario, get_admin(other_project))
    settings.JOBS_INLINE = False
    routes_by_name = {route.name: route for route in list_routes()}
    foreign_parameters = {
        "other": scenario.arguments["run_id"],
        "run": scenario.arguments["run_id"],
        "configuration": scenario.arguments["configuration_id"],
        "configurations": scenario.arguments["configuration_id"],
        "vote": scenario.vote.pk,
        "token": scenario.lease.token,
        "answer": "match",
        "reveal": 0,
    }
    for name in "run_differences", "measure", "runs", "experiments", "vote", "undo_vote", "reveal", "other_candidates":
        for method in "GET", "POST":
            own = {"project_id": other_project.pk, "run_id": "current"}
            response = outsider.request(routes_by_name[name], method, foreign_parameters, {"HX-Request": "true"}, **own)
            assert response.status_code in (200, 404, 405), name
            assert not PROJECT_CONTENT.search(response.body) and "Saved:" not in response.body, name
