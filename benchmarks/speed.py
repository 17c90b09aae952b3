"""Times `tailor link` from CSV to entities, beside a peer: speed.py DIRECTORY... [--peer 'COMMAND {data} {out}']

Each directory holds a.csv and truth.csv. The peer must write entities.csv, with `id` and `entity_id`, to {out}.
The two alternate, and the median of each is reported. Exits with 1 if the peer takes less than the limit.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import polars as pl

TAILOR_COMMAND = (
    f"{shlex.quote(sys.executable)} -m tailor_web link {{data}}/a.csv --id-column id --no-review --out {{out}}"
)
# The peer must take at least this many times as long: below LARGE_RECORD_COUNT records, and from it up.
MIN_SMALL_RATIO, MIN_LARGE_RATIO, LARGE_RECORD_COUNT = 4, 6, 1_000_000


def measure_command(command: str, data_directory: Path, output_directory: str) -> tuple[float, float]:
    """Return the wall time in seconds, and the peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [argument.format(data=data_directory, out=output_directory) for argument in shlex.split(command)],
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed with exit code {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def compute_pairwise_f1(data_directory: Path, output_directory: str) -> float:
    entities = pl.read_csv(f"{output_directory}/entities.csv", columns=["id", "entity_id"], infer_schema=False)
    ground_truth = pl.read_csv(data_directory / "truth.csv", infer_schema=False)
    joined = ground_truth.join(entities, left_on="id_a", right_on="id").join(entities, left_on="id_b", right_on="id")
    sizes = entities["entity_id"].unique_counts().cast(pl.Int64)
    return (
        2
        * (joined["entity_id"] == joined["entity_id_right"]).sum()
        / ((sizes * (sizes - 1) // 2).sum() + len(ground_truth))
    )


def count_records(data_directory: Path) -> int:
    return pl.scan_csv(data_directory / "a.csv", infer_schema=False).select(pl.len()).collect().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--peer")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    commands = {"tailor": TAILOR_COMMAND} | ({"peer": arguments.peer} if arguments.peer else {})
    missed_names = []
    for data_directory in arguments.directories:
        # A child's peak memory starts from its parent's, so the scoring must not grow this process.
        with tempfile.TemporaryDirectory() as temporary_directory, ProcessPoolExecutor(1) as scorer:
            measurements = [
                {
                    name: measure_command(command, data_directory, f"{temporary_directory}/{name}-{repeat}")
                    for name, command in commands.items()
                }
                for repeat in range(arguments.repeats)
            ]
            seconds = {name: median(measurement[name][0] for measurement in measurements) for name in commands}
            for name in commands:
                score = scorer.submit(compute_pairwise_f1, data_directory, f"{temporary_directory}/{name}-0").result()
                print(
                    f"{data_directory.name:12} {name:7} {seconds[name]:7.2f} s  "
                    f"{seconds[name] / seconds['tailor']:5.2f} × tailor  "
                    f"{max(measurement[name][1] for measurement in measurements):5.2f} GB  F1 {score:.4f}",
                    flush=True,
                )
            is_large = scorer.submit(count_records, data_directory).result() >= LARGE_RECORD_COUNT
        min_ratio = MIN_LARGE_RATIO if is_large else MIN_SMALL_RATIO
        if arguments.peer and seconds["peer"] < min_ratio * seconds["tailor"]:
            missed_names.append(f"{data_directory.name} ({min_ratio} times)")
    sys.exit(f"Below the limit: {', '.join(missed_names)}." if missed_names else 0)


if __name__ == "__main__":
    main()
