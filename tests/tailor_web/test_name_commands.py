import polars as pl
import pytest

from tailor_web.cli import main
from tests.engine.names.helpers import build_gold_csv, generate_surnames


@pytest.fixture
def gold_path(tmp_path):
    path = tmp_path / "gold.csv"
    path.write_bytes(build_gold_csv([("Zoe Quist", "Zoe Quist", "n"), ("Bob Lee", "Robert Lee", "Y")]))
    return str(path)


def test_evaluate_prints_confusion_counts(gold_path, capsys):
    main(["evaluate", gold_path])
    assert "TP 1  FP 1  FN 0  TN 0" in capsys.readouterr().out


def test_evaluate_writes_scored_rows(gold_path, tmp_path):
    main(["evaluate", gold_path, "--scores", str(tmp_path / "scores.csv")])
    written = pl.read_csv(tmp_path / "scores.csv")
    assert written.select("NAME1", "MATCH", "PREDICTED").rows() == [("Zoe Quist", "n", "Y"), ("Bob Lee", "Y", "Y")]
    assert written["SCORE"][0] == 1


def test_tune_writes_a_configuration_that_evaluate_uses(tmp_path, capsys):
    gold, tuned = str(tmp_path / "gold.csv"), str(tmp_path / "tuned.yaml")
    rows = [(f"Tunde {n}", *other) for n in generate_surnames(20) for other in ((f"T. {n}", "Y"), (f"{n} Tunde", "N"))]
    (tmp_path / "gold.csv").write_bytes(build_gold_csv(rows))
    main(["tune", gold, "--out", tuned])
    assert "cross-validated in 5 folds" in capsys.readouterr().out
    main(["evaluate", gold, "--config", tuned])
    assert "TP 20  FP 0  FN 0  TN 20" in capsys.readouterr().out


def test_invalid_row_exits_with_its_line(tmp_path):
    (tmp_path / "gold.csv").write_bytes(build_gold_csv([("Ann", "Anne", "perhaps")]))
    with pytest.raises(SystemExit, match=r"gold\.csv, line 2: MATCH"):
        main(["evaluate", str(tmp_path / "gold.csv")])
