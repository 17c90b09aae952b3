"""Projects whose possible matches have planted agreement patterns, whatever probabilities the model gives them."""

from hashlib import sha256

import polars as pl

from annotations.services.planning import patterns, samples
from linkage.engine.comparing.agreement import Agreement
from linkage.storage import files as storage
from tests.annotations.helpers import add_rulings, configure_review
from tests.support.factories import get_admin, make_project, run_project, set_cardinality

SAME_CITY = {"city": Agreement.SAME, "postcode": Agreement.DIFFERENT}
SAME_CITY_COUNT, OTHER_CITY_COUNT = 30, 10
CONFIG = {
    "fields": [{"name": name, "comparator": {"method": "exact"}} for name in ("name", "city", "postcode")],
    "searching": [{"method": "hashing", "key": [{"field": "name"}]}],
    "model": {"method": "fellegi_sunter"},
    "cut": {"method": "probability", "lower": 0, "upper": 1},
}


def make_word(*parts):
    return "".join(chr(ord("a") + byte % 26) for byte in sha256(repr(parts).encode()).digest()[:10])


def make_source(side):
    """Records aN and bN share a name, and never a postcode. The first `SAME_CITY_COUNT` also share a city."""
    rows = [
        (f"{side}{n}", make_word(n), make_word("city", n, n >= SAME_CITY_COUNT and side), make_word(side, n))
        for n in range(SAME_CITY_COUNT + OTHER_CITY_COUNT)
    ]
    return pl.DataFrame(rows, ["id", "name", "city", "postcode"], orient="row")


def make_pattern_project(cardinality="many-to-many"):
    project = make_project("link", [make_source("a"), make_source("b")], run=False)
    set_cardinality(project, cardinality)
    project.refresh_from_db()
    configure_review(project, retrain=False, teaching_pairs=0)
    run_project(project, **CONFIG)
    return project


def draw_sample(project, sample_size=20):
    return samples.draw_pattern_sample(project.current_run, get_admin(project), SAME_CITY, sample_size)


def list_group_pairs(group):
    return storage.scan_frame(group.pairs_file).select("key_a", "key_b").collect().rows()


def label_sample(group, *answers):
    """Label the first sampled pairs with `answers`, and the others with the last of them."""
    pairs = list_group_pairs(group)[: group.sample_size]
    add_rulings(group.project, *((*pair, answers[min(n, len(answers) - 1)]) for n, pair in enumerate(pairs)))


def summarize(group):
    group.refresh_from_db()
    return samples.summarize_groups([group])[0]


def count_open_pairs(project):
    return len(patterns.load_open_pairs(project.current_run).pairs)
