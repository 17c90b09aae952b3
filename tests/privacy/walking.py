"""Requesting every route of the app, with each request's changes rolled back."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cache

from django.core.files.base import ContentFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from linkage.services.projects import tokens
from linkage.storage import files as storage
from linkage.storage import zip_files
from tailor_web.api.root import api
from tests.privacy.routes import SHADOWED

# Without an account, it is rejected before any attempt to connect.
CONNECTION_BODY = {"name": "Another", "dialect": "mariadb", "host": "127.0.0.1", "database": "another"}
# The API checks a request's shape before its project, so these have to be well formed.
BODIES = {
    "api:create_connection": CONNECTION_BODY,
    "api:replace_connection": CONNECTION_BODY,
    "api:set_database_source": {"connection_id": 0, "table": "people"},
    "api:add_database_target": {"connection_id": 0, "kind": "matches", "table_name": "matches"},
    "api:create_project": {"name": "Another"},
    "api:add_labels": {"labels": [{"id_a": "own50key", "id_b": "own51key", "match": False}]},
    "api:set_rules": {"rules": []},
    "api:start_rule_preview": {"rule": {"match_if_equal": ["city"]}},
    "api:set_screening": {"reference_side": "b"},
    "api:decide_hits": {"fingerprints": ["h0"], "status": "open"},
    "api:update_source": {"is_duplicate_free": False},
    "api:look_up": {"record": {"first_name": "Ann"}},
    "api:set_publishing": {"requires_publishing": True},
    "api:start_download": {"kind": "matches"},
    "api:preview_erasure": {"records": [{"source": "a", "id": "own50key"}]},
    "api:start_erasure": {"records": [{"source": "a", "id": "own50key"}]},
    "api:compare_names": {"name1": "Ann", "name2": "Anne"},
}


@dataclass(frozen=True)
class Route:
    name: str
    parameters: tuple[str, ...]
    methods: tuple[str, ...]


@cache
def list_routes():
    operations = {
        "api:" + operation["operationId"]: (method.upper(),)
        for methods in api.get_openapi_schema()["paths"].values()
        for method, operation in methods.items()
    }

    def iterate_routes(resolver, prefix, parameters):
        for pattern in resolver.url_patterns:
            all_parameters = (*parameters, *pattern.pattern.regex.groupindex)
            if isinstance(pattern, URLResolver):
                yield from iterate_routes(
                    pattern, f"{prefix}{pattern.namespace}:" if pattern.namespace else prefix, all_parameters
                )
            elif (name := f"{prefix}{pattern.name}") not in SHADOWED:
                yield Route(name, all_parameters, operations.get(name, ("GET", "POST")))

    return list(iterate_routes(get_resolver(), "", ()))


class RouteClient:
    """Has a session and an API token, unless there is no user."""

    def __init__(self, scenario, user):
        self.scenario = scenario
        headers = {"Authorization": f"Bearer {tokens.issue_token(user, 'walk')}"} if user else {}
        self.client = Client(headers=headers, raise_request_exception=False)
        if user:
            self.client.force_login(user)

    def request(self, route, method="GET", data=None, headers=None, **overrides):
        """The response, with its whole `body` as text."""
        arguments = self.scenario.arguments | self.scenario.arguments_by_route.get(route.name, {}) | overrides
        path = reverse(route.name, kwargs={name: arguments[name] for name in route.parameters})
        options = {"headers": headers, "query_params": self.scenario.queries.get(route.name, {})}
        if method == "GET":
            options["query_params"] = options["query_params"] | (data or {})
        elif route.name == "api:upload_dataset":
            options["data"] = {"file": ContentFile(b"id,name\n1,Ann\n", "a.csv")}
        elif route.name.startswith("api:"):
            options |= {"data": BODIES.get(route.name, {}), "content_type": "application/json"}
        else:
            options["data"] = data
        cookies = deepcopy(self.client.cookies)
        with transaction.atomic():
            response = getattr(self.client, method.lower())(path, **options)
            response.body = response.getvalue().decode(errors="replace")
            transaction.set_rollback(True)
        self.client.cookies = cookies
        return response


def snapshot_files(snapshot_directory):
    """Returns a function that restores the files that a request has deleted."""
    zip_files.hard_link_tree(storage.get_storage_path(""), snapshot_directory)
    files = [
        storage.get_storage_path(file.relative_to(snapshot_directory))
        for file in zip_files.list_files(snapshot_directory)
    ]

    def restore_files():
        if not all(file.exists() for file in files):
            zip_files.hard_link_tree(snapshot_directory, storage.get_storage_path(""))

    return restore_files
