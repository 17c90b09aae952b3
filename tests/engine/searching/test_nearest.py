from random import Random

import pytest

from linkage.engine.searching import nearest
from linkage.engine.searching.nearest import Nearest
from linkage.engine.text import search_vectors
from tests.engine.stage_inputs import build_records, convert_to_set

ENTITY_COUNT = 150


@pytest.fixture
def titles():
    """Titles of eight out of 60 words, and then each again with another last word."""
    rng, words = Random(0), [f"w{index}" for index in range(60)]
    originals = [rng.sample(words, 8) for _ in range(ENTITY_COUNT)]
    return [" ".join(title) for title in (*originals, *([*title[:-1], rng.choice(words)] for title in originals))]


@pytest.fixture
def frequent_words(monkeypatch):
    """Scale the limits down, so that most words are too frequent, as they are in a large table."""
    monkeypatch.setattr(search_vectors, "MAX_MULTIPLICATIONS", 0)
    monkeypatch.setattr(search_vectors, "MAX_MULTIPLICATIONS_PER_ROW", 25)
    monkeypatch.setattr(search_vectors, "MAX_ROWS_WITHOUT_BIGRAMS", 0)


@pytest.mark.usefixtures("frequent_words")
@pytest.mark.parametrize(("max_row_count", "min_recall", "max_recall"), [(0, 0.95, 1), (1000, 0, 0.5)])
def test_bigrams_find_duplicates_that_have_only_frequent_words(
    titles, monkeypatch, max_row_count, min_recall, max_recall
):
    monkeypatch.setattr(search_vectors, "MAX_ROWS_WITHOUT_BIGRAMS", max_row_count)
    pairs = convert_to_set(Nearest(fields=["title"], k=1, terms="words").pairs(build_records(title=titles)))
    recall = sum((index, index + ENTITY_COUNT) in pairs for index in range(ENTITY_COUNT)) / ENTITY_COUNT
    assert min_recall <= recall <= max_recall


@pytest.mark.usefixtures("frequent_words")
@pytest.mark.parametrize("record_counts", [[600], [250, 350]])
@pytest.mark.parametrize("thread_count", [1, 3])
def test_neighbours_do_not_depend_on_batch_size_or_thread_count(titles, monkeypatch, record_counts, thread_count):
    # Repeated titles make ties.
    searcher, records = Nearest(fields=["title"], k=2), build_records(record_counts, title=titles * 2)
    expected = convert_to_set(searcher.pairs(records))
    monkeypatch.setattr(nearest, "CPU_COUNT", thread_count)
    monkeypatch.setattr(nearest, "MAX_BATCH_NEIGHBOURS", 50)
    monkeypatch.setattr(search_vectors, "ROWS_PER_BATCH", 70)
    assert convert_to_set(searcher.pairs(records)) == expected
    assert len(expected) > ENTITY_COUNT
