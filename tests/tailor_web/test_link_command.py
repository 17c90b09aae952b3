import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tailor_web.cli import main
from tests.engine.linking import generate_cached_records

OUTPUT_NAMES = ["matches.csv", "possible.csv", "entities.csv", "to_label.csv", "config.yaml"]


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in generate_cached_records(records=400, tables=2).files().items():
        frame.write_csv(name)
    return tmp_path


def run_link(options):
    main(["link", "a.csv", "b.csv", *options.split()])


def test_two_files_are_linked_with_metrics(directory):
    run_link("--id-column ID --one-to-one --no-review --truth truth.csv --out out")
    matches, entities = pl.read_csv("out/matches.csv"), pl.read_csv("out/entities.csv")
    true_positive_count = len(matches.join(pl.read_csv("truth.csv"), on=["id_a", "id_b"]))
    report = json.loads((directory / "out/report.json").read_text())
    assert report["measures"]["precision"] == true_positive_count / len(matches) > 0.97
    assert (len(entities), entities["entity_id"].n_unique()) == (400, 400 - len(matches))
    assert pl.read_csv("out/possible.csv").is_empty()


def test_the_written_configuration_repeats_the_run(directory):
    run_link("--id-column id --one-to-one --out first")
    run_link("--config first/config.yaml --out second")
    for name in OUTPUT_NAMES:
        assert (directory / "first" / name).read_bytes() == (directory / "second" / name).read_bytes()


@pytest.mark.parametrize(
    ("labels", "message"),
    [("{a},nobody,Y", "“nobody”, which is no id in a.csv or b.csv"), ("{a},{b},Y\n{b},{a},N", "both Y and N")],
)
def test_invalid_label_file_exits_with_a_message(directory, labels, message):
    a, b = pl.read_csv("truth.csv").row(0)
    (directory / "labels.csv").write_text("id_a,id_b,match\n" + labels.format(a=a, b=b))
    with pytest.raises(SystemExit, match=message):
        run_link("--id-column id --labels labels.csv --out out")


def test_the_command_starts_without_django_or_scikit_learn(directory):
    script = "import sys, tailor_web.cli as c; c.main(['link', 'a.csv', '--out', 'o']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "polars" in modules
    assert not {"django", "sklearn"} & set(modules)


def answer_first_row(path, answer):
    """Edits the file as in a text editor, and returns its new content."""
    header, first_row, *rows = Path(path).read_text().splitlines()
    Path(path).write_text("\n".join([f"{header},match", f"{first_row},{answer}", *rows]))
    return Path(path).read_bytes()


@pytest.fixture
def answered_query_file(directory):
    id_a, id_b = pl.read_csv("truth.csv").row(0)
    Path("out").mkdir()
    Path("out/to_label.csv").write_text(f"id_a,id_b\n{id_a},{id_b}\n")
    return answer_first_row("out/to_label.csv", "Y")


def test_labelling_loop_keeps_every_answer(answered_query_file, capsys):
    run_link("--id-column id --labels out/to_label.csv --out out")
    label_options = capsys.readouterr().out.partition("run again with ")[2]
    assert label_options == "--labels out/to_label.csv --labels out/to_label.2.csv\n"
    Path("out/to_label.2.csv").write_text("id_a,id_b\n{},{}\n".format(*pl.read_csv("truth.csv").row(1)))
    second_answers = answer_first_row("out/to_label.2.csv", "Y")

    run_link(f"--id-column id {label_options} --out out")

    assert json.loads(Path("out/report.json").read_text())["counts"]["labels"] == 2
    assert Path("out/to_label.csv").read_bytes() == answered_query_file
    assert Path("out/to_label.2.csv").read_bytes() == second_answers
    assert pl.read_csv("out/to_label.3.csv").columns == ["id_a", "id_b"]


def test_answers_that_are_not_passed_as_labels_are_kept(answered_query_file, capsys):
    run_link("--id-column id --out out")
    assert Path("out/to_label.csv").read_bytes() == answered_query_file
    assert "out/to_label.csv holds answers, and was not given as --labels" in capsys.readouterr().out


def test_configuration_in_the_output_directory_is_not_overwritten(directory):
    Path("config.yaml").write_text("id_column: id  # a comment\n")
    run_link("--config config.yaml --out .")
    assert Path("config.yaml").read_text() == "id_column: id  # a comment\n"
    assert "fields:" in Path("config.2.yaml").read_text()


def test_rerun_replaces_unedited_outputs(directory):
    run_link("--id-column id --out out")
    run_link("--config out/config.yaml --out out")
    assert {path.name for path in Path("out").iterdir()} == {*OUTPUT_NAMES, "report.json", "rule_conflicts.csv"}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("entities.csv", "id,source\n1,x\n", "entities.csv", "is an input"),
        ("matches.csv", "id_a,id_b\n", "a.csv --truth matches.csv", "is an input"),
        ("possible.csv", "id_a,id_b,probability,match\n1,2,0.5,Y\n", "a.csv", "has columns"),
        ("possible.csv", "id_a,id_b,probability\n1,2,0.5\n3,4,0.5,Y\n", "a.csv", "has columns"),
    ],
)
def test_protected_output_with_a_fixed_name_stops_the_command(directory, name, content, options, message):
    Path(name).write_text(content)
    with pytest.raises(SystemExit, match=f"{name} {message}"):
        main(["link", *options.split(), "--out", str(directory)])
    assert Path(name).read_text() == content


def test_configuration_names_an_id_column_for_each_file(directory):
    pl.read_csv("b.csv", infer_schema=False).rename({"id": "reference"}).write_csv("b.csv")
    Path("config.yaml").write_text("id_column: [id, reference]")
    run_link("--config config.yaml --out out")
    assert set(pl.read_csv("out/matches.csv")["id_b"]) <= set(pl.read_csv("b.csv")["reference"])


def test_merged_records_follow_the_rules_and_replace_the_previous_file(directory):
    Path("rules.yaml").write_text("columns: {last_name: preferred_source}\nsources: [b]")
    for option in "--merge", "--merge-rules rules.yaml":
        run_link(f"--id-column id --one-to-one --no-review {option} --out out")
    entities, merged = pl.read_csv("out/entities.csv"), pl.read_csv("out/merged.csv", infer_schema_length=None)
    preferred = (
        pl.read_csv("b.csv", infer_schema=False).join(entities, on="id").select("entity_id", "last_name").drop_nulls()
    )
    assert preferred.join(merged, on=preferred.columns, how="anti").is_empty()
    assert (len(merged), merged["entity_size"].sum()) == (entities["entity_id"].n_unique(), 400)
