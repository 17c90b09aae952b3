"""Times every searcher, comparator, model and file format on generated people, at several sizes.

Each time is also given as a ratio to the first method of its kind in the same run, which carries over between machines.
"""

import argparse
import io
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.datasets import build_labelled_sources, compare_sources
from linkage.engine import registry, synthetic
from linkage.engine.comparing.comparator import Comparator
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.comparing.fields import Field
from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels
from linkage.engine.deciding.model import Model, TrainingData
from linkage.engine.io.readers import read_table
from linkage.engine.io.writers import write_table
from linkage.engine.preprocessing.encoding import encode_records
from linkage.engine.searching.searcher import Searcher

BASELINES = ("hashing", "typos", "automatic", "csv")
KEY = ["last_name", {"field": "birth_date", "part": "year"}]
SEARCHER_SETTINGS = {"key": KEY, "keys": [KEY], "fields": ["first_name", "last_name", "street"]}
COMPARATOR_COLUMNS = {
    "date": "birth_date",
    "days": "birth_date",
    "number": "postcode",
    "streets": "street",
    "tokens": "street",
}
MAX_PAIR_COUNT, LABEL_COUNT = 20_000_000, 200


def list_methods_baseline_first[Kind: registry.Method](kind: type[Kind]) -> list[tuple[str, type[Kind]]]:
    return sorted(registry.get_registered_methods(kind).items(), key=lambda item: item[0] not in BASELINES)


def generate_tasks(record_count: int) -> Iterator[tuple[str, str, Callable[[], object]]]:
    generated = synthetic.generate_records(synthetic.GeneratorSettings(records=record_count))
    sources, ground_truth = build_labelled_sources([generated.a], generated.truth)
    _, records, comparisons = compare_sources(sources, Config())
    pairs = comparisons.candidates.pairs
    for name, kind in list_methods_baseline_first(Searcher):
        searcher = kind.model_validate(
            {key: value for key, value in SEARCHER_SETTINGS.items() if key in kind.model_fields}
        )
        if searcher.count(records) <= MAX_PAIR_COUNT:
            yield "Searcher", name, partial(searcher.pairs, records)
    for name, _ in list_methods_baseline_first(Comparator):
        column = COMPARATOR_COLUMNS.get(name, "last_name")
        fields = [Field(name=column, type="date" if column == "birth_date" else "name", comparator=name)]
        yield "Comparator", name, partial(compute_vectors, encode_records(sources, fields), pairs, fields)
    is_match = ground_truth.find_indices(pairs) >= 0
    rows = np.sort(np.concatenate([np.flatnonzero(is_match == answer)[: LABEL_COUNT // 2] for answer in (True, False)]))
    training = TrainingData(comparisons, Labels(pairs[rows], is_match[rows]))
    for name, model in list_methods_baseline_first(Model):
        yield "Model", name, lambda model=model: model().fit(training).predict(comparisons.candidates)
    for name in ("csv", "parquet", "xlsx", "jsonl"):
        buffer = io.BytesIO()
        generated.a.write_ndjson(buffer) if name == "jsonl" else write_table(generated.a, buffer, name)
        yield "Reading", name, partial(read_table, buffer.getvalue(), name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs="+", default=[1000, 100_000])
    for _, _, task in generate_tasks(200):  # Imports would otherwise count against whichever method comes first.
        task()
    print("| Records | Kind | Method | Seconds | CPU seconds | Ratio |\n|--:|---|---|--:|--:|--:|")
    for record_count in parser.parse_args().records:
        baselines: dict[str, float] = {}
        for kind, name, task in generate_tasks(record_count):
            wall_seconds, cpu_seconds = time.perf_counter(), time.process_time()
            task()
            wall_seconds, cpu_seconds = time.perf_counter() - wall_seconds, time.process_time() - cpu_seconds
            ratio = cpu_seconds / baselines.setdefault(kind, cpu_seconds)
            print(
                f"| {record_count:,} | {kind} | {name} | {wall_seconds:.3f} | {cpu_seconds:.3f} | {ratio:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
