import polars as pl

from annotations.services.publishing import publication
from linkage.services.runs import configurations
from tests.annotations.results.helpers import build_table
from tests.support.factories import get_admin, make_project, run_project
from tests.tailor_web.api.conftest import make_admin_client

# A small, fixed configuration: these tests make many runs, and their duplicates are exact copies.
CONFIG = {
    "fields": [{"name": name, "comparator": {"method": "exact"}} for name in ("name", "code", "city")],
    "searching": [{"method": "all_pairs"}],
    "model": {"method": "fellegi_sunter"},
}


def make_table(people):
    """`people` maps each record id to a number. Records with one number are copies of each other."""
    rows = [(record_id, f"name{number}", f"code{number}", f"city{number}") for record_id, number in people.items()]
    return pl.DataFrame(rows, ["id", "name", "code", "city"], orient="row")


# p0 to p29 are different people, and q0 to q9 are copies of the first ten.
PEOPLE = {f"p{number}": number for number in range(30)} | {f"q{number}": number for number in range(10)}


def make_small_project():
    project = make_project(data=[make_table(PEOPLE)], run=False)
    configurations.set_project_config(project, None, CONFIG)
    run_project(project)
    return project


def require_publishing(project):
    publication.set_publishing_requirement(project, get_admin(project), True)


def publish_run(run):
    job = publication.start_publication(run, get_admin(run.project))
    assert job.done, job.error


def roll_back(run):
    job = publication.start_rollback(run, get_admin(run.project))
    assert job.done, job.error


def download_entities(project):
    """Return each entity's merged record and record ids, from the deduplicated table."""
    project.refresh_from_db()
    rows = build_table(project, "deduplicated").drop("entity_size").to_dicts()
    return {row.pop("entity_id"): row | {"records": row["records"].split("; ")} for row in rows}


class FeedConsumer:
    """Keeps a copy of the entities, in the form of `download_entities`, through the API alone."""

    def __init__(self, project):
        self.api, self.query, self.entities = make_admin_client(project), {}, {}

    def read_page(self, limit=1000):
        page = self.api.get("/changes", limit=limit, **self.query).json()
        self.query = {"cursor": page["cursor"]}
        for item in page["items"]:
            if entity := item["entity"]:
                self.entities[entity["id"]] = entity["merged"] | {"records": [row["id"] for row in entity["records"]]}
            else:
                self.entities.pop(item["entity_id"], None)
        return page

    def read_events(self, limit=1000):
        """Read to the end, and return (event, entity id, related ids) of each item."""
        pages = [self.read_page(limit)]
        while pages[-1]["has_more"]:
            pages.append(self.read_page(limit))
        return [(item["event"], item["entity_id"], item["related_ids"]) for page in pages for item in page["items"]]
