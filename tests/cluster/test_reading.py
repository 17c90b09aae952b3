"""Reading in splits gives the records, notes and errors of reading the whole input."""

import random
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from linkage.engine import memory
from linkage.engine.errors import InputError
from linkage.engine.io.readers import ReadOptions, build_source, limits, read_table
from linkage.engine.partitioned.reading import read_sources
from tailor_web.cli import main
from tests.cluster.conftest import start_thread_runner


def read_in_splits(path, id_column="id"):
    notes = []
    with start_thread_runner(partition_bytes=400) as runner:
        partitioned = read_sources(runner, [path], ("a",), [id_column], ReadOptions(), lambda _, n: notes.append(n))
        return partitioned.load_columns(partitioned.column_names).sources[0], notes, len(partitioned.partitions)


def assert_read_alike(path, id_column="id"):
    table = read_table(Path(path), path)
    expected, (actual, notes, partition_count) = build_source(table, id_column), read_in_splits(path, id_column)
    assert_frame_equal(actual.frame, expected.frame)
    assert actual.record_ids.to_list() == expected.record_ids.to_list()
    assert actual.canonical_order.tolist() == expected.canonical_order.tolist()
    assert notes == list(table.notes)
    assert partition_count > 2


def build_lines(row_count=80):
    return ["id,name,note", *(f"r{index},Name {index % 7},plain" for index in range(row_count))]


@pytest.mark.parametrize("seed", range(8))
def test_untidy_csv_is_read_alike(seed):
    rng, lines = random.Random(seed), build_lines()
    for index in rng.sample(range(1, len(lines)), 30):
        lines[index] = lines[index].replace("plain", rng.choice(['"two\nlines"', '"a ""quote"""', " padded ", ""]))
        lines[index] += rng.choice(["", "", "\n", "\n,,"])
    lines[-1] += " Müller" * lines[-1].endswith("plain")
    text = "\n".join([*rng.choice([[], ["Export of March", ""]]), *lines, *[""] * rng.choice([0, 900])])
    text = text.replace(",", rng.choice(",;\t")).replace("\n", rng.choice(["\n", "\r\n"]))
    Path("people.csv").write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"])))
    assert_read_alike("people.csv", rng.choice(["id", None]))


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        ("r3,Ann,plain", "line 82: the id “r3” is already used on line 5"),
        (",Ann,plain", "line 82: the id in “id” is blank"),
        ("r99,Ann,plain,extra", "line 82: this row has 4 values"),
    ],
)
def test_error_names_the_line_of_the_whole_file(last_line, message):
    Path("people.csv").write_text("\n".join([*build_lines(), last_line]))
    with pytest.raises(InputError, match=message):
        read_in_splits("people.csv")


@pytest.fixture
def parquet_frame():
    frame = pl.DataFrame({"id": range(90), "name": [f"Name {index % 7}" for index in range(90)]})
    Path("people/year=2020/_temporary").mkdir(parents=True)
    for name, part in {"a": frame[:5], "b": frame.clear(), "c": frame[5:80], "year=2020/d": frame[80:]}.items():
        part.write_parquet(f"people/{name}.parquet")
    frame.write_parquet("people/year=2020/_temporary/e.parquet")
    Path("people/_SUCCESS").touch()
    return frame


def test_parquet_directory_and_file_are_read_alike(parquet_frame):
    assert read_table(Path("people"), "people").frame.equals(parquet_frame.cast(pl.String))
    assert_read_alike("people")
    assert_read_alike("people/c.parquet")


@pytest.mark.parametrize("read", [read_in_splits, lambda path: read_table(Path(path), path)])
def test_invalid_parquet_directory_is_refused(parquet_frame, read):
    parquet_frame.rename({"name": "title"}).write_parquet("people/f.parquet")
    with pytest.raises(InputError, match="another has id, title"):
        read("people")
    Path("people/f.parquet").write_bytes(b"PAR1\x15 cut off")
    with pytest.raises(InputError, match=r"f\.parquet is a damaged"):
        read("people")
    Path("empty").mkdir()
    with pytest.raises(InputError, match=r"without a \.parquet file"):
        read("empty")


@pytest.mark.parametrize("path", ["people.csv", "people"])
def test_input_beyond_the_memory_limit_names_the_scheduler(parquet_frame, monkeypatch, path):
    Path("people.csv").write_text("\n".join(build_lines()))
    Path("memory.max").write_text("5000\n")
    monkeypatch.setattr(memory, "CONTROL_GROUP_LIMIT_PATHS", [Path("memory.max")])
    monkeypatch.setattr(memory, "MIN_MEMORY_BYTES", 0)
    with pytest.raises(SystemExit, match=r"needs at least .* of memory.* --scheduler local"):
        main(["link", path, "--out", "out"])


def test_input_beyond_the_row_limit_names_the_scheduler_which_reads_it(monkeypatch):
    Path("people.csv").write_text("\n".join(build_lines(200_000)))
    monkeypatch.setattr(limits, "MAX_ROWS", 100_000)
    with pytest.raises(SystemExit, match=r"more than 100,000 rows.* --scheduler local"):
        main(["link", "people.csv", "--out", "out"])
    with start_thread_runner(partition_bytes=1_000_000) as runner:
        assert (
            read_sources(runner, ["people.csv"], ("a",), ["id"], ReadOptions(), print).sources.record_count == 200_000
        )
