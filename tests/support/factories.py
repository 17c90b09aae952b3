"""Factories for projects of synthetic records. They call the same services as the views."""

from itertools import count

import polars as pl
from django.contrib.auth.models import Permission, User
from django.core.files.base import ContentFile

from linkage.engine import synthetic
from linkage.models import Membership, PairKey, Role
from linkage.models.source import SOURCE_KEYS, describe_initial_sources
from linkage.services.datasets import uploads as datasets
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA
from linkage.services.projects import lifecycle as projects
from linkage.services.runs import ground_truth, outputs
from linkage.services.runs import lifecycle as runs

PASSWORD = "a password for tests"
name_counter = count(1)


def make_user(name=None, creates_projects=False):
    user = User.objects.create_user(name or f"user{next(name_counter)}", password=PASSWORD)
    if creates_projects:
        user.user_permissions.add(Permission.objects.get(codename="add_project"))
    return user


def add_member(project, role=Role.ANNOTATOR, name=None):
    user = make_user(name or f"{role}{next(name_counter)}")
    Membership.objects.create(project=project, user=user, role=role)
    return user


def get_admin(project):
    return project.memberships.filter(role=Role.ADMIN).earliest("pk").user


def generate_people(kind="deduplicate", records=120, seed=0):
    return synthetic.generate_records(
        synthetic.GeneratorSettings(records=records, seed=seed, tables=1 if kind == "deduplicate" else 2)
    )


def make_csv_file(table, name="people.csv"):
    """`table` is a frame, or a dict of columns."""
    return ContentFile(pl.DataFrame(table).write_csv().encode(), name=name)


def add_dataset(project, table, side="a"):
    return datasets.add_dataset(project, side, make_csv_file(table, f"{side}.csv"), get_admin(project))


def set_cardinality(project, cardinality):
    for fields in describe_initial_sources(project.kind, cardinality):
        project.sources.filter(key=fields["key"]).update(**fields)


def make_pair_key(project, left_id, right_id):
    """An id may be prefixed with its source key, as in `c:r1`. Otherwise the project's default source applies."""
    record_keys = [
        (record_id[0], record_id[2:]) if record_id[1:2] == ":" else (side, record_id)
        for side, record_id in zip(project.default_pair_sources, (left_id, right_id), strict=True)
    ]
    return PairKey(*record_keys[0], *record_keys[1])


def make_label_frame(project, *labels):
    """Each label is (left id, right id, match), with ids as for `make_pair_key`."""
    rows = [(*make_pair_key(project, left_id, right_id), match) for left_id, right_id, match in labels]
    return pl.DataFrame(rows, PAIR_KEY_SCHEMA | {"match": bool}, orient="row")


def add_ground_truth(project, true_pairs):
    return ground_truth.save_ground_truth(project, true_pairs.write_csv().encode(), "truth.csv")


def load_pairs_with_ids(run):
    return outputs.add_record_ids(run, outputs.scan_pairs(run).collect())


def run_project(project, **config):
    """Execute a run, and refresh `project` so that it is `current_run`."""
    run = runs.start_run(project, get_admin(project), config or None)
    assert run.finished_at, run.job.error
    project.refresh_from_db()
    return run


def make_project(kind="deduplicate", data=True, run=True, records=120, admin=None, name="People", **config):
    """`data` is True for `generate_people`, False for none, or a list of tables. `config` applies to the run.

    `cut={"method": "probability", "lower": 0.0001, "upper": 1}` leaves plenty of pairs to review.
    """
    project = projects.create_project(
        admin or make_user(f"admin{next(name_counter)}", creates_projects=True), name, kind
    )
    if data is True:
        generated = generate_people(kind, records)
        data = [generated.a, generated.b][: project.min_source_count]
    if data:
        for side, table in zip(SOURCE_KEYS, data, strict=False):
            add_dataset(project, table, side)
        if run:
            run_project(project, **config)
    return project
