import polars as pl
import pytest

from annotations.models import RulingOrigin
from annotations.services.review import rulings
from annotations.services.review.context import load_review_context
from tests.support.factories import generate_people, get_admin, make_project
from tests.support.fixture_cache import call_cached

RECORD_COUNT = 80


@pytest.fixture
def project(db):
    """A run with false positives and false negatives, since it compares only two fields."""
    fields = [{"name": "last_name"}, {"name": "city"}]
    return call_cached(make_project, records=RECORD_COUNT, fields=fields, searching=[{"method": "all_pairs"}])


@pytest.fixture
def true_pairs():
    return {tuple(sorted(pair)) for pair in generate_people(records=RECORD_COUNT).truth.rows()}


@pytest.fixture
def client_as_admin(project, client):
    client.force_login(get_admin(project))
    return client


@pytest.fixture
def answer_audit(true_pairs):
    """Label the first `count` pairs of an audit, in queue order, by the ground truth."""

    def label_sample(audit, count=None):
        sample = audit.sample.order_by("pair__position").values_list("pair", "pair__key_a", "pair__key_b")[:count]
        matches = {pair: tuple(record_ids) in true_pairs for pair, *record_ids in sample}
        rulings.create_ruling_batch(
            load_review_context(audit.project), get_admin(audit.project), matches, RulingOrigin.ADJUDICATION
        )

    return label_sample


def build_truth_frame(true_pairs):
    return pl.DataFrame(sorted(true_pairs), ["id_a", "id_b"], orient="row")
