"""No command overwrites an input, or a file in which answers were typed."""

import io
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from tailor_web.cli import main
from tests.engine.names.helpers import build_gold_csv
from tests.support.factories import make_project


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gold.csv").write_bytes(build_gold_csv([("Zoe Quist", "Zoe Quist", "N"), ("Bob Lee", "Robert Lee", "Y")]))
    Path("names.yaml").write_text("threshold: 0.7  # chosen by hand\n")


def assert_rejected(command, protected_path, message):
    content = Path(protected_path).read_bytes()
    with pytest.raises(SystemExit, match=message):
        main(command.split())
    assert Path(protected_path).read_bytes() == content


@pytest.mark.parametrize("command", ["evaluate gold.csv --scores", "tune gold.csv --out"])
@pytest.mark.parametrize("output_path", ["gold.csv", "names.yaml", "link.csv"])
def test_name_command_does_not_overwrite_an_input(command, output_path):
    Path("link.csv").symlink_to("gold.csv")
    assert_rejected(f"{command} {output_path} --config names.yaml", output_path, "is an input")


@pytest.mark.parametrize("command", ["evaluate gold.csv --scores", "tune gold.csv --out"])
def test_name_command_does_not_overwrite_another_gold_file(command):
    Path("other.csv").write_bytes(build_gold_csv([("Ann", "Anne", "Y")]))
    assert_rejected(f"{command} other.csv", "other.csv", "holds answers")


def test_scores_file_with_typed_answers_is_not_overwritten():
    Path("gold.csv").write_bytes(build_gold_csv([("Ann", "Anne", "")]))
    command = "evaluate gold.csv --allow-blank --scores scores.csv"
    main(command.split())
    Path("scores.csv").write_text(Path("scores.csv").read_text().replace("PERSON,,", "PERSON,Y,"))
    assert_rejected(command, "scores.csv", "holds answers")


def test_unedited_scores_file_is_replaced():
    main(["evaluate", "gold.csv", "--scores", "scores.csv"])
    Path("gold.csv").write_bytes(build_gold_csv([("Ann", "Anne", "Y")]))
    main(["evaluate", "gold.csv", "--scores", "scores.csv"])
    assert "Anne" in Path("scores.csv").read_text()


def test_generate_does_not_overwrite_a_file_with_other_columns():
    Path("truth.csv").write_text("id_a,id_b,match\n1,2,Y\n")
    assert_rejected("generate --records 20 --out .", "truth.csv", "has columns that this command does not write")
    assert not Path("a.csv").exists()


def test_generate_replaces_its_own_files():
    for record_count in 20, 30:
        main(["generate", "--records", str(record_count), "--out", "."])
    assert len(Path("a.csv").read_text().splitlines()) == 31


def test_backup_does_not_overwrite_the_database(monkeypatch):
    monkeypatch.setenv("TAILOR_DATA_DIR", ".")
    monkeypatch.delenv("DATABASE_URL", raising=False)
    Path("tailor.sqlite3").write_text("database")
    assert_rejected("backup tailor.sqlite3 --overwrite", "tailor.sqlite3", "is part of the installation")


def test_export_does_not_overwrite_the_database(db, settings, tmp_path):
    settings.DATA_DIR, project = tmp_path, make_project(data=False)
    Path("tailor.sqlite3").write_text("database")
    with pytest.raises(CommandError, match="is part of the installation"):
        call_command("export_project", project.pk, "tailor.sqlite3", "--overwrite", stdout=io.StringIO())
