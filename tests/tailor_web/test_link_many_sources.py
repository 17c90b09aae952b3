import json
from pathlib import Path

import polars as pl
import pytest

from tailor_web.cli import main

TABLES = {
    "crm.csv": "id,name,tax_id\n1,Ann Whitford,41213743\n2,Omar Haddad,55120987\n3,Zoe Castellano,41213743\n",
    "billing.csv": "id,name,tax_id\n1,Wei Chen,55120987\n2,Raj Patel,77340012\n",
    "web.csv": "id,name,tax_id\n1,Ivy Okafor,77340012\n",
}
COMMAND = ["link", *TABLES, "--id-column", "id", "--config", "rules.yaml", "--duplicate-free", "a", "--out", "out"]


@pytest.fixture(autouse=True)
def first_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (TABLES | {"rules.yaml": "rules:\n  - match_if_equal: [tax_id]\n"}).items():
        Path(name).write_text(text)
    main(COMMAND)


def read_rows(name, *columns):
    return pl.read_csv(f"out/{name}.csv", infer_schema=False).select(columns).rows()


def test_outputs_name_the_sources_and_the_rule():
    assert read_rows("matches", "source_a", "id_a", "source_b", "id_b", "rule") == [
        ("a", "2", "b", "1", "match_if_equal: tax_id"),
        ("b", "2", "c", "1", "match_if_equal: tax_id"),
    ]
    assert {"sources": ["b", "c"], "entity_count": 1, "record_count": 2} in json.loads(
        Path("out/report.json").read_text()
    )["overlap"]


def test_label_with_sources_overrules_a_rule():
    Path("labels.csv").write_text("source_a,id_a,source_b,id_b,match\nc,1,b,2,N\n")
    main([*COMMAND, "--labels", "labels.csv"])
    assert read_rows("rule_conflicts", "source_a", "id_a", "source_b", "id_b", "overruled_by") == [
        ("b", "2", "c", "1", "label")
    ]
