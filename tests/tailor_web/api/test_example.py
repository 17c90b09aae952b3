import polars as pl

from linkage.services.projects import tokens
from tests.annotations.results.helpers import make_planted_table
from tests.support.documented import read_documented_examples
from tests.support.factories import make_user


def test_the_documented_example_works_against_a_live_server(live_server, tmp_path, monkeypatch, capsys):
    make_planted_table().write_csv(tmp_path / "people.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("TAILOR_URL", live_server.url)
    monkeypatch.setenv("TAILOR_TOKEN", tokens.issue_token(make_user(creates_projects=True), "example"))
    (example,) = read_documented_examples("api.md", "python")
    exec(example, {})
    merged = pl.read_csv(tmp_path / "deduplicated.csv")
    assert capsys.readouterr().out.startswith(f"85 records are {len(merged)} people\n")
    assert merged["entity_size"].sum() == 85 > len(merged)
