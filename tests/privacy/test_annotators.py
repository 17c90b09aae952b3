import re

import polars as pl

from annotations.services.review.alternatives import MIN_PROBABILITY
from linkage.models import Activity
from linkage.services.datasets import records
from linkage.services.runs import outputs
from linkage.storage import files as storage
from tests.privacy.routes import ALLOWED
from tests.privacy.walking import RouteClient, list_routes
from tests.support.populated_project import HIDDEN, MASKED

# Parameters that make other pages show more.
EXPANSIVE_PARAMETERS = {"q": "own", "page": 2, "show": "all", "limit": 1000, "format": "csv", "kind": "table-a"}
SKIP_ROUTES = ("vote", "answer_task")


def collect_responses(scenario, route_client, routes):
    """Response bodies by route and request: plain requests, and requests with the form of the leased pair."""
    leased = {"token": scenario.lease.token, "vote": scenario.vote.pk}
    requests = [
        ("GET", {}),
        ("GET", EXPANSIVE_PARAMETERS),
        ("POST", leased | EXPANSIVE_PARAMETERS),
        ("POST", leased | {"answer": "skip"}),
    ]
    bodies = {}
    for route in routes:
        for index, (method, data) in enumerate(requests):
            if method in route.methods:
                response = route_client.request(
                    route, method, data, {"HX-Request": "true"} if method == "POST" else None
                )
                bodies[route.name, index] = response.body
                if response.status_code in (403, 404):
                    break
    return bodies


def find_record_indices(text, kind):
    return {int(number) for number in re.findall(rf"own(\d+){kind}", re.sub(r"<[^>]*>", "", text) + text)}


def replace_restricted_values(dataset):
    """Every record gets the same hidden and masked values, so that whatever is derived from them changes."""
    stored = records.scan_records(dataset).collect()
    cells = (
        records.scan_raw_cells(dataset).collect().with_columns(pl.lit("0000").alias(name) for name in (HIDDEN, MASKED))
    )
    dataset.records_file = storage.generate_storage_name(dataset.project.directory, ".parquet")
    records.write_records(dataset.records_file, cells, stored["key"], stored["hash"])
    dataset.save()


def test_annotator_sees_only_the_shown_columns_of_assigned_pairs(scenario):
    route_client, project = RouteClient(scenario, scenario.annotator), scenario.project
    bodies = collect_responses(scenario, route_client, list_routes())
    all_text = "".join(bodies.values())

    assert [find_record_indices(all_text, kind) for kind in ("hidden", "masked", "key")] == [set(), set(), set()]
    # Their task: the pairs that they have answered or hold, those that come next, and those records' other candidates.
    # The task that follows a skip is random, and may be a group.
    next_tasks = [find_record_indices(bodies.pop((name, 3)), "shown") for name in SKIP_ROUTES]
    assert all(2 <= len(record_indices) <= 9 for record_indices in next_tasks)
    next_indices = set().union(*next_tasks)
    assigned_pairs = [*scenario.lease.pairs, *(vote.pair for vote in project.votes.filter(user=scenario.annotator))]
    assigned_indices = next_indices | {int(key[3:-3]) for pair in assigned_pairs for key in (pair.key_a, pair.key_b)}
    scored = outputs.scan_pairs(project.current_run).filter(pl.col("probability") >= MIN_PROBABILITY).collect()
    alternative_indices = {
        index for pair in scored.select("left", "right").rows() if assigned_indices & set(pair) for index in pair
    }
    assert assigned_indices <= find_record_indices(all_text, "shown") <= assigned_indices | alternative_indices
    assert len(assigned_indices | alternative_indices) < project.current_run.datasets[0].record_count / 2


def test_annotator_pages_do_not_depend_on_hidden_or_masked_values(scenario):
    """No highlight, hint or ordering discloses one."""
    route_client = RouteClient(scenario, scenario.annotator)
    volatile_text = re.compile(
        r"\b\w{64}\b|[0-9a-f]{8}-[0-9a-f-]{27}|tailor_[\w-]+|\d+\s\w+ ago|\bnow\b|(?:state|code_challenge)=[\w-]+"
    )
    annotator_routes = [route for route in list_routes() if "annotator" in ALLOWED[route.name]]
    bodies = collect_responses(scenario, route_client, annotator_routes)
    for name in SKIP_ROUTES:
        del bodies[name, 3]  # The task that follows a skip is random.
    replace_restricted_values(scenario.project.current_run.datasets[0])
    new_bodies = collect_responses(scenario, route_client, annotator_routes)
    for request_key in new_bodies.keys() & bodies.keys():
        assert volatile_text.sub("", new_bodies[request_key]) == volatile_text.sub("", bodies[request_key]), request_key


def test_reveal_discloses_and_logs_only_the_masked_values_of_own_pairs(scenario, client):
    client.force_login(scenario.annotator)
    review, leased = f"/projects/{scenario.project.pk}/review", scenario.lease.pairs
    pages = [
        client.post(path, {"token": scenario.lease.token, "reveal": row}, headers={"HX-Request": "true"}).text
        for row in range(10)
        for path in (f"{review}/reveal/", f"{review}/history/{scenario.vote.pk}/")
    ]
    pages += [
        client.get(f"{review}/candidates/", {"token": scenario.lease.token}).text,
        client.get(f"{review}/history/").text,
    ]
    expected_indices = {int(key[3:-3]) for pair in (*leased, scenario.vote.pair) for key in (pair.key_a, pair.key_b)}
    assert [find_record_indices("".join(pages), kind) for kind in ("masked", "hidden", "key")] == [
        expected_indices,
        set(),
        set(),
    ]
    assert Activity.objects.filter(user=scenario.annotator, action="revealed a masked value").count() == 2
