"""Compares `tailor link` on generated people in one source and split over several. Exits with 1 above the limit.

python -m benchmarks.many_sources [--records 1000000] [--sources 10]
"""

import argparse
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import compute_pairwise_f1
from linkage.engine.synthetic import GeneratorSettings, generate_records

MAX_TIME_RATIO = 1.5


def measure_cpu_seconds(table_paths: list[Path], output_directory: Path) -> float:
    command = [sys.executable, "-m", "tailor_web", "link", *map(str, table_paths), "--id-column", "id", "--no-review"]
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*command, "--out", str(output_directory)], check=True, stdout=subprocess.DEVNULL)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    return end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--sources", type=int, default=10)
    arguments = parser.parse_args()
    generated, seconds = generate_records(GeneratorSettings(records=arguments.records)), []
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        generated.truth.write_csv(directory / "truth.csv")
        for source_count in (1, arguments.sources):
            paths = [directory / f"{index}.csv" for index in range(source_count)]
            for index, path in enumerate(paths):
                generated.a.gather_every(source_count, index).write_csv(path)
            seconds.append(measure_cpu_seconds(paths, directory / "out"))
            f1 = compute_pairwise_f1(directory, str(directory / "out"))
            record_count = arguments.records // source_count
            print(f"{source_count:3} × {record_count:9,} records: {seconds[-1]:6.1f} CPU seconds, F1 {f1:.4f}")
    print(f"Ratio {seconds[1] / seconds[0]:.2f}; the limit is {MAX_TIME_RATIO}.")
    sys.exit(seconds[1] > MAX_TIME_RATIO * seconds[0])


if __name__ == "__main__":
    main()
