"""Measures `tailor link --scheduler` on a directory with a.csv and truth.csv: cluster.py {size,workers} DIRECTORY

size: one run on a local cluster, with the memory of all its processes, and the time and disk space of each stage.
workers: one single-threaded worker against two.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.speed import compute_pairwise_f1
from linkage.engine.partitioned.cluster import start_local_cluster

MAX_MEMORY_BYTES, MIN_F1, MIN_SPEEDUP = 8e9, 0.95, 1.6
SAMPLING_INTERVAL_SECONDS, DISK_SAMPLING_RATIO = 0.1, 20


def build_command(data_directory: Path, output_directory: str, scheduler: str) -> list[str]:
    options = ["--id-column", "id", "--no-review", "--out", output_directory, "--scheduler", scheduler]
    return [sys.executable, "-m", "tailor_web", "link", str(data_directory / "a.csv"), *options]


def sample_usage(process: psutil.Popen, output_directory: str) -> list[tuple[float, int, int, int, int]]:
    """Return the time, the memory of all processes, of the first and of the largest other one, and the disk space."""
    samples, disk_bytes = [], 0
    while process.poll() is None:
        with suppress(psutil.Error, FileNotFoundError):
            sizes = [member.memory_info().rss for member in (process, *process.children(recursive=True))]
            if len(samples) % DISK_SAMPLING_RATIO == 0:
                disk_bytes = sum(path.stat().st_size for path in Path(output_directory).glob(".tailor-work-*/*"))
            samples.append((time.perf_counter(), sum(sizes), sizes[0], max(sizes[1:], default=0), disk_bytes))
        time.sleep(SAMPLING_INTERVAL_SECONDS)
    return samples


def measure_size(data_directory: Path, output_directory: str) -> bool:
    start = time.perf_counter()
    with psutil.Popen(build_command(data_directory, output_directory, "local")) as process:
        samples = sample_usage(process, output_directory)
    if process.returncode:
        return False
    total_seconds, report = time.perf_counter() - start, json.loads(Path(output_directory, "report.json").read_text())
    # The stages follow each other from the first file in the work directory, to within the cluster's start-up.
    stages, stage_start = defaultdict(list), next(sample[0] for sample in samples if sample[4])
    for stage, seconds in (report["seconds"] | {"writing": total_seconds}).items():
        stages[stage] = [sample[1:] for sample in samples if stage_start <= sample[0] < stage_start + seconds]
        stage_start += seconds
    stage_seconds = report["seconds"] | {"writing": total_seconds - sum(report["seconds"].values())}
    record_count = report["counts"]["records"]
    print("stage       µs a record   bytes a record: coordinator  disk    GB: largest worker")
    for stage, stage_samples in stages.items():
        _, coordinator, worker, disk = map(max, zip(*stage_samples or [(0, 0, 0, 0)], strict=True))
        microseconds = 1e6 * stage_seconds[stage] / record_count
        coordinator, disk = coordinator / record_count, disk / record_count
        print(f"{stage:12} {microseconds:10.2f} {coordinator:29.0f} {disk:5.0f} {worker / 1e9:21.2f}")
    peak_bytes, f1 = max(sample[1] for sample in samples), compute_pairwise_f1(data_directory, output_directory)
    print(f"{record_count:,} records: {total_seconds:.0f} s, {peak_bytes / 1e9:.2f} GB in all processes, F1 {f1:.4f}")
    return peak_bytes < MAX_MEMORY_BYTES and f1 >= MIN_F1


def measure_speedup(data_directory: Path, output_directory: str) -> bool:
    seconds = {}
    for worker_count in (1, 2):
        with start_local_cluster(worker_count, is_encrypted=False) as cluster:
            start = time.perf_counter()
            command = build_command(data_directory, f"{output_directory}/{worker_count}", cluster.scheduler_address)
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds[worker_count] = time.perf_counter() - start
    outputs = [Path(output_directory, str(count), "matches.csv").read_bytes() for count in seconds]
    speedup, is_equal = seconds[1] / seconds[2], outputs[0] == outputs[1]
    print(f"One worker {seconds[1]:.1f} s, two {seconds[2]:.1f} s: {speedup:.2f} times. Equal matches: {is_equal}")
    return is_equal and speedup >= MIN_SPEEDUP


def main() -> None:
    measurements = {"size": measure_size, "workers": measure_speedup}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as output_directory:
        sys.exit(not measurements[arguments.measurement](arguments.directory, output_directory))


if __name__ == "__main__":
    main()
