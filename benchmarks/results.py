"""Times look-up, updating, entity pages and every download on generated people: results.py RECORDS

It uses the product's own services and pages, on a data directory of its own that it removes afterwards.
"""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from django.conf import settings

from benchmarks.installation import create_installation
from linkage.engine import synthetic

LOOKUP_COUNT = 100


def time_call(title: str, function: Callable[[], Any]) -> tuple[Any, float]:
    wall_seconds, cpu_seconds = time.perf_counter(), time.process_time()
    result = function()
    wall_seconds, cpu_seconds = time.perf_counter() - wall_seconds, time.process_time() - cpu_seconds
    print(f"{title:<44} {wall_seconds:8.3f} s {cpu_seconds:8.3f} s of CPU", flush=True)
    return result, wall_seconds


def main(record_count: int, formats: list[str]) -> None:
    from django.contrib.auth.models import User
    from django.core.files.base import ContentFile
    from django.test import Client

    from annotations.services.results import browsing, downloads, editing, entities
    from linkage.engine.errors import InputError
    from linkage.services.datasets import uploads as datasets
    from linkage.services.entities import lookup
    from linkage.services.projects import lifecycle as projects
    from linkage.services.runs import lifecycle as runs

    admin, client = User.objects.create_user("admin"), Client(headers={"host": "localhost"})
    client.force_login(admin)
    project = projects.create_project(admin, "Benchmark", "deduplicate")
    people = synthetic.generate_records(synthetic.GeneratorSettings(records=record_count + record_count // 100)).a

    def upload_and_run(title: str, table: pl.DataFrame) -> float:
        datasets.add_dataset(project, "a", ContentFile(table.write_csv().encode(), name="people.csv"), admin)
        run, seconds = time_call(title, lambda: runs.start_run(project, admin))
        project.refresh_from_db()
        print(
            "   ", ", ".join(f"{stage} {stage_seconds:.2f}" for stage, stage_seconds in run.summary["seconds"].items())
        )
        return seconds

    def request_page(path: str, form_data: dict[str, str] | None = None) -> Any:
        url = f"/projects/{project.pk}/{path}"
        response = client.post(url, form_data) if form_data else client.get(url)
        assert response.status_code == 200, (path, response.status_code)
        return response

    full_run_seconds = upload_and_run("Full run", people.head(record_count))
    update_seconds = upload_and_run("Update with 1% more records, reordered", people.reverse())
    assert project.current_run.summary["fresh_records"] == record_count // 100
    print(f"The update took {update_seconds / full_run_seconds:.0%} of the full run's time.")

    time_call("Look-up index", lambda: lookup.ensure_lookup_index(project.current_run))
    columns, seconds, hit_count = lookup.get_lookup_columns(project.current_run), [], 0
    cpu_seconds = time.process_time()
    for lookup_index, record in enumerate(people.drop_nulls().sample(LOOKUP_COUNT + 1, seed=0).to_dicts()):
        form_data = record | {"last_name": record["last_name"][:2] + record["last_name"][3:], "street": ""}
        start = time.perf_counter()
        response = request_page("look-up/", {f"c{index}": form_data[column] for index, column in enumerate(columns)})
        seconds.append(time.perf_counter() - start)
        hit_count += bool(lookup_index) and f">{record['id']}<" in response.text
    median, p95 = np.percentile(seconds[1:], [50, 95]) * 1000
    print(f"Look-up page: first {seconds[0] * 1000:.0f} ms, then median {median:.0f} ms and p95 {p95:.0f} ms.")
    print(f"It used {(time.process_time() - cpu_seconds) * 1000 / len(seconds):.0f} ms of CPU on average.")
    print(f"With no street and a typo in the surname, it found the record {hit_count} times in {LOOKUP_COUNT}.")

    entity_id = browsing.list_entities(entities.refresh_entity_snapshot(project))["entity_id"][0]
    for path in ("entities/", "entities/", "entities/?q=smith", f"entities/{entity_id}/", "downloads/"):
        time_call(f"Page {path}", lambda path=path: request_page(path))
    removed_indices = editing.get_member_indices(entities.refresh_entity_snapshot(project), entity_id)[:1]
    time_call(
        "Taking a record out",
        lambda: editing.split_entity(entities.refresh_entity_snapshot(project), admin, entity_id, removed_indices),
    )
    result, _ = time_call("Reclustering after it", lambda: entities.refresh_entity_snapshot(project))

    for kind in downloads.get_download_kinds(result):
        for file_format in formats:
            try:
                time_call(
                    f"Download {kind}.{file_format}",
                    lambda k=kind, f=file_format: downloads.request_download(result, admin, k, f),
                )
            except InputError as error:
                print(f"Download {kind}.{file_format} was refused: {error}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int)
    parser.add_argument("--formats", nargs="*", default=["csv", "xlsx", "parquet"])
    arguments = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    with create_installation():
        settings.JOBS_INLINE = True
        main(arguments.records, arguments.formats)
