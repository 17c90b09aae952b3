"""The requests that pages.py times, and the simulated labels that precede each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone

from annotations.forms.planning import serialize_pattern
from annotations.models import Answer, Purpose, RulingOrigin, Status
from annotations.services.planning import samples
from annotations.services.publishing import publication
from annotations.services.results import browsing, entities
from annotations.services.review import adjudication, leases, rulings
from annotations.services.review.context import load_review_context
from annotations.services.review.votes import cast_vote
from benchmarks.screened import list_open_hits
from linkage.engine.comparing.agreement import Agreement
from linkage.jobs import queue as jobs
from linkage.models import Project
from linkage.services.runs import outputs
from linkage.services.runs.rollback_points import get_rollback_points

# These answer with an error in a project that neither reads from a database nor has previewed a rule.
UNTIMED_ROUTES = ("api:get_rule_preview", *(f"api:{verb}_database_source" for verb in ("get", "set", "delete")))
# These are requested in the project of screened.py, for its held run.
SCREENING_ROUTES = (
    *("screening", "screening_settings", "api:get_screening", "api:set_screening", "api:list_hits"),
    *("publishing", "run_preview", "api:get_publishing", "api:get_preview", "api:list_preview_changes"),
)
# Query strings that are timed in addition to each route's default.
ADDITIONAL_QUERIES = {
    "pairs": ["decision=1", "decision=0&order=rising&page=50", "q=smith"],
    "entities": ["q=smith", "suspicious=1"],
    "activity": ["q=ruled"],
    "measure": ["against=labels", "against=truth"],
    "false_positives": ["against=labels", "against=truth"],
    "false_negatives": ["against=labels", "against=truth"],
    "api:list_pairs": ["q=smith", "decision=unmatched&offset=5000"],
    "screening": ["show=cleared", "q=smith"],
    "api:list_entities": ["q=smith"],
}


@dataclass(frozen=True)
class TimedRequest:
    project: Project
    url: str
    prepare: Callable[[], object]
    """Called before each repetition, and not timed."""
    send: Callable[[str], Any]
    note: str = ""
    clean_up: Callable[[], object] = lambda: None


def list_requests(client: Client, project: Project, screened: Project) -> list[TimedRequest]:
    """A new route parameter raises KeyError until `_build_arguments` gives it a value."""
    arguments, queries = _build_arguments(project)
    add_labels, open_hits = partial(_add_labels, project), list_open_hits(screened)
    post_json = partial(client.post, content_type="application/json")
    api, screened_api = f"/api/projects/{project.pk}", f"/api/projects/{screened.pk}"
    held_run, point = screened.runs.held().get(), get_rollback_points(screened).first()

    def decide_hit(url: str = f"{screened_api}/screening/decisions") -> Any:
        return post_json(url, {"fingerprints": [open_hits.pop()], "status": "cleared", "note": "Simulated"})

    requests = {}
    for name, parameters in list_routes(get_resolver()):
        if name in UNTIMED_ROUTES:
            print(f"Not timed: {name}")
        elif "project_id" in parameters or name in ("home", "job", "api:list_projects"):
            is_screening = name in SCREENING_ROUTES
            values = arguments | ({"project_id": screened.pk, "run_id": held_run.pk} if is_screening else {})
            path = reverse(name, kwargs={parameter: values[parameter] for parameter in parameters})
            target, prepare = (screened, decide_hit) if is_screening else (project, add_labels)
            for query in urlencode(queries.get(name, {})), *ADDITIONAL_QUERIES.get(name, []):
                url = f"{path}?{query}".rstrip("?")
                requests[url] = TimedRequest(target, url, prepare, client.get)

    answers, entity_id = cycle([False, True]), arguments["entity_id"]

    def invert_label(url: str = f"{api}/labels") -> Any:
        return post_json(url, {"labels": [queries["api:get_pair"] | {"match": next(answers)}]})

    def cancel_publication() -> None:
        jobs.cancel_job(publication.get_latest_job(screened))

    query_record = {"record": {"first_name": "Ann", "last_name": "Smith"}}
    edit = {"data_version": entities.refresh_entity_snapshot(project).data_version}
    posts = {
        f"{api}/look-up": partial(post_json, data=query_record),
        f"{api}/labels": invert_label,
        f"{api}/downloads": partial(post_json, data={"kind": "matches"}),
        f"/projects/{project.pk}/entities/{entity_id}/confirm/": partial(client.post, data=edit),
    }
    return [
        *requests.values(),
        *(TimedRequest(project, url, add_labels, send, "POST") for url, send in posts.items()),
        *(
            TimedRequest(project, url, invert_label, client.get, "after a label through the API")
            for url in (f"{api}/entities", f"{api}/entities/{entity_id}")
        ),
        TimedRequest(screened, f"{screened_api}/screening/decisions", decide_hit, decide_hit, "POST"),
        *(
            TimedRequest(screened, f"{screened_api}/runs/{path}", decide_hit, client.post, "POST", cancel_publication)
            for path in (f"{held_run.pk}/publish", f"{point.run_id}/roll-back")
        ),
    ]


def list_routes(
    resolver: URLResolver, prefix: str = "", parent_parameters: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple]]:
    """Yield each route's name and parameters."""
    for pattern in resolver.url_patterns:
        parameters = (*parent_parameters, *pattern.pattern.regex.groupindex)
        if isinstance(pattern, URLResolver):
            yield from list_routes(
                pattern, f"{prefix}{pattern.namespace}:" if pattern.namespace else prefix, parameters
            )
        else:
            yield f"{prefix}{pattern.name}", parameters


def _build_arguments(project: Project) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return the value of each route parameter, and the query of each route that needs one."""
    admin, context = User.objects.get(username="admin"), load_review_context(project)
    leased_pair = leases.lease_next_pair(context, admin)
    labelled = project.queued_pairs.filter(purpose=Purpose.REVIEW, match=True)
    pair_key = next(
        pair.pair_key for pair in labelled.iterator() if outputs.find_scored_pair(project.current_run, pair.pair_key)
    )
    # This connection has no credentials, and no timed request uses it.
    connection, _ = project.database_connections.get_or_create(name="None", host="127.0.0.1", port=0, database="none")
    target, _ = project.database_targets.get_or_create(connection=connection, kind="matches", table_name="matches")
    if not project.pattern_groups.exists():
        pattern = {"last_name": Agreement.SAME}
        samples.draw_pattern_sample(project.current_run, admin, pattern, samples.DEFAULT_SAMPLE_SIZE)
    erasure, _ = project.erasures.get_or_create(
        created_by=admin, defaults={"receipt": {"records": 0}, "finished_at": timezone.now()}
    )
    arguments = {
        "erasure_id": erasure.pk,
        "target_id": target.pk,
        "scheduled_run_id": project.scheduled_runs.get_or_create(status="done", stage="write")[0].pk,
        "project_id": project.pk,
        "dataset_id": context.datasets[0].pk,
        "run_id": project.current_run_id,
        "job_id": project.current_run.job_id,
        "experiment_id": project.experiments.get().pk,
        "configuration_id": project.configurations.get().pk,
        "membership_id": project.memberships.last().pk,
        "invitation_id": project.invitations.get().pk,
        "download_id": project.downloads.earliest("pk").pk,
        "import_id": project.label_imports.get().pk,
        "batch_id": project.ruling_batches.last().pk,
        "entity_id": browsing.list_entities(entities.refresh_entity_snapshot(project))["entity_id"][0],
        "pair_id": adjudication.get_disputed_pairs(project).first().pk,
        "vote_id": project.votes.filter(user=admin).last().pk,
        "number": 1,
        "side": "a",
        "table": "pairs",
        "file_format": "csv",
    }
    queries = {
        "erasure_preview": {"entity": arguments["entity_id"]},
        "pattern_pairs": {"pattern": serialize_pattern({"last_name": Agreement.DIFFERENT})},
        "pair": {"a": pair_key.key_a, "b": pair_key.key_b},
        "api:get_pair": {"id_a": pair_key.key_a, "id_b": pair_key.key_b},
        "other_candidates": {"token": leased_pair[0].token},
    }
    return arguments, queries


def _add_labels(project: Project) -> None:
    """Settle one pair by two votes, and another by the admin's ruling."""
    context = load_review_context(project)
    for user in User.objects.filter(username__startswith="annotator").order_by("pk")[:2]:
        lease, _ = leases.lease_next_pair(context, user)
        cast_vote(context, user, lease.token, Answer.NON_MATCH)
    pair = project.queued_pairs.filter(purpose=Purpose.REVIEW, status=Status.WAITING).earliest("position")
    rulings.create_ruling_batch(context, User.objects.get(username="admin"), {pair.pk: True}, RulingOrigin.ADJUDICATION)
