from pathlib import Path

import polars as pl
import pytest

from linkage.engine.io.readers import read_table
from linkage.engine.io.writers import write_table
from tailor_web.cli import main
from tests.support.watchlists import generate_watchlist


@pytest.fixture(autouse=True)
def write_lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("customers.csv", "watchlist.csv"), generate_watchlist(), strict=True):
        table.write_csv(name)


def run_screen(options):
    main(["screen", "customers.csv", "watchlist.csv", "--id-column", "id", *options.split()])


def test_cleared_hits_are_carried_and_only_an_added_customer_is_new():
    path = Path("first.xlsx")
    run_screen(f"--out {path}")
    write_table(read_table(path, path.name).frame.with_columns(status=pl.lit("cleared")), path, "xlsx")
    with pytest.raises(SystemExit, match="holds decisions"):
        run_screen(f"--out {path}")
    customers, watchlist = generate_watchlist()
    pl.concat([customers, watchlist.filter(id="w20").drop("aliases")]).write_csv("customers.csv")
    run_screen(f"--previous {path} --out second.csv --new-hits new.csv")
    assert pl.read_csv("second.csv").filter(id="c3", reference_id="w3")["status"].item() == "cleared"
    new_pairs = pl.read_csv("new.csv").select("id", "reference_id").rows()
    assert ("w20", "w20") in new_pairs
    assert ("c3", "w3") not in new_pairs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out customers.csv", "is an input"),
        ("--out notes.csv", "other data"),
        ("--out hits", "must end in"),
        ("--out hits.csv --new-hits ./hits.csv", "Give two files"),
    ],
)
def test_unsuitable_outputs_are_refused(options, message):
    Path("notes.csv").write_text("a,b\n1,2\n")
    with pytest.raises(SystemExit, match=message):
        run_screen(options)
