"""Times reading generated records from PostgreSQL beside uploading them as CSV: database_read.py [RECORDS]

It starts its own PostgreSQL server on loopback. Each time runs until the dataset is accepted. The upload is timed from
a file that is already on the server, so no HTTP transfer counts against it. It exits non-zero if the target is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.installation import create_installation
from linkage.engine import synthetic
from linkage.engine.progress import ignore_progress
from tests.support.database_servers import ADMIN_NAME, ADMIN_PASSWORD, DatabaseServer, start_postgresql

MAX_DATABASE_TO_CSV_RATIO, REPEAT_COUNT = 2, 3


def measure_ratio(record_count: int, directory: Path, server: DatabaseServer) -> float:
    from django.contrib.auth.models import User
    from django.core.files import File

    from linkage.models import Dataset, Project
    from linkage.services.databases import sources
    from linkage.services.datasets import records, uploads
    from linkage.services.projects.lifecycle import create_project
    from tests.support.databases import ExternalDatabase, create_database_source

    people = synthetic.generate_records(synthetic.GeneratorSettings(records=record_count, seed=1)).a
    people.write_csv(directory / "people.csv")
    database, admin = ExternalDatabase(server, "postgres"), User.objects.create_user("admin")
    database.insert_frame("people", people)

    def upload_csv(project: Project) -> Dataset:
        with (directory / "people.csv").open("rb") as file:
            return uploads.add_dataset(project, "a", File(file, "people.csv"), admin, "id")

    def read_table(project: Project) -> Dataset:
        connection = database.create_connection(project, ADMIN_NAME, ADMIN_PASSWORD, tls_mode="require")
        source = create_database_source(project, "a", connection, table="people", id_column="id")
        return sources.refresh_source(source, admin, ignore_progress)

    seconds: dict[Callable[[Any], Any], list[float]] = {upload_csv: [], read_table: []}
    for _ in range(REPEAT_COUNT):
        tables = []
        for load, load_seconds in seconds.items():
            project, start = create_project(admin, "Timing", "deduplicate"), time.perf_counter()
            dataset = load(project)
            load_seconds.append(time.perf_counter() - start)
            tables.append(records.scan_raw_cells(dataset).sort("id").collect())
        assert tables[0].equals(tables[1]), "The two datasets differ"
    csv_seconds, database_seconds = map(median, seconds.values())
    print(f"{len(people):,} rows of {people.width} columns, median of {REPEAT_COUNT}")
    print(f"CSV upload {csv_seconds:.2f} s, PostgreSQL {database_seconds:.2f} s")
    return database_seconds / csv_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="?", default=1_000_000)
    record_count = parser.parse_args().records
    with create_installation() as directory, start_postgresql() as server:
        ratio = measure_ratio(record_count, directory, server)
    print(f"Ratio {ratio:.2f}")
    sys.exit(0 if ratio <= MAX_DATABASE_TO_CSV_RATIO else f"The ratio exceeds {MAX_DATABASE_TO_CSV_RATIO}.")
