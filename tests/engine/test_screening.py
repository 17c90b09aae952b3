from functools import cache

import polars as pl
import pytest

from linkage.engine.errors import InputError
from linkage.engine.frames import screen
from tests.support.watchlists import LISTED_COUNT, generate_watchlist

CONFIG = {"id_column": "id"}


@cache
def screen_and_decide():
    """Return the hits with those of c3 and c4 cleared, and those of c5 confirmed."""
    hits = screen(*generate_watchlist(), config=CONFIG).hits
    status = pl.col("id").replace_strict({"c3": "cleared", "c4": "Cleared", "c5": "confirmed"}, default="open")
    return hits.with_columns(status=status, note=pl.when(id="c3").then(pl.lit("Another passport")))


def get_hit(hits, number):
    return hits.row(by_predicate=(pl.col("id") == f"c{number}") & (pl.col("reference_id") == f"w{number}"), named=True)


def change_record(table, record_id, **cells):
    return table.update(pl.DataFrame({"id": record_id} | cells), on="id")


def test_listed_people_are_hits_with_reasons_and_most_others_are_not():
    hits = screen_and_decide()
    assert all(get_hit(hits, number)["is_new"] for number in range(LISTED_COUNT))
    assert get_hit(hits, 0)["name"] in get_hit(hits, 0)["reference_aliases"]
    assert "born: same" in get_hit(hits, 2)["reasons"]
    assert hits["id"].n_unique() < 30


def test_decisions_hold_until_either_record_changes():
    customers, watchlist = generate_watchlist()
    customers = change_record(customers, "c5", name="Nobody Else", born="1900-02-03", city="Elsewhere").reverse()
    watchlist = change_record(watchlist, "w4", city="Elsewhere")
    result = screen(customers, watchlist, config=CONFIG, previous=screen_and_decide())
    statuses = {number: get_hit(result.hits, number)["status"] for number in (2, 3, 4, 5)}
    assert statuses == {2: "open", 3: "cleared", 4: "open", 5: "open"}
    assert get_hit(result.hits, 3)["note"] == "Another passport"
    new_pairs = set(result.new_hits.select("id", "reference_id").rows())
    assert {("c4", "w4"), ("c5", "w5")} <= new_pairs
    assert not {("c2", "w2"), ("c3", "w3")} & new_pairs


def test_decisions_survive_reordering_without_an_id_column():
    customers, watchlist = (table.drop("id") for table in generate_watchlist())
    previous = screen(customers, watchlist).hits.with_columns(status=pl.lit("cleared"))
    hits = screen(customers.reverse(), watchlist.reverse(), previous=previous).hits
    assert hits.filter(name=customers["name"][3], reference_name=customers["name"][3])["status"].item() == "cleared"


def test_rules_raise_and_suppress_hits():
    customers, watchlist = generate_watchlist()
    customers = customers.with_columns(
        passport=pl.col("id").replace_strict({"c50": "X912", "c3": "Y417"}, default=None)
    )
    watchlist = watchlist.with_columns(
        passport=pl.col("id").replace_strict({"w30": "X912", "w3": "Z388"}, default=None)
    )
    rules = [{"match_if_equal": ["passport"]}, {"distinct_if_different": ["passport"]}]
    hits = screen(customers, watchlist, config=CONFIG | {"rules": rules}).hits
    assert hits.filter(id="c50", reference_id="w30")["reasons"].item().startswith("rule match_if_equal: passport")
    assert hits.filter(id="c3", reference_id="w3").is_empty()


def test_screening_without_hits_can_be_passed_on():
    customers, watchlist = generate_watchlist()
    hits = screen(customers.tail(20), watchlist, config=CONFIG, threshold=1).hits
    assert hits.is_empty()
    assert get_hit(screen(customers, watchlist, config=CONFIG, previous=hits).hits, 3)["is_new"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": 0}, "above 0"),
        ({"previous": pl.DataFrame({"id": ["c1"], "status": ["cleared"]})}, "no column"),
        ({"previous": pl.DataFrame(dict.fromkeys(["id", "reference_id", "status", "fingerprint"], "ok"))}, "“ok”"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        screen(*generate_watchlist(), **arguments)
