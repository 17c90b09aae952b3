"""What users see of a project, read over HTTP only, so that every release can be asked in the same way."""

import csv
import html
import io
import re
from collections import deque
from urllib.parse import urljoin, urlsplit

from django.urls import resolve

RUN_FIELDS = ("number", "name", "purpose", "status", "current", "label_count")
SUMMARY_FIELDS = ("records", "entities", "candidates", "matched", "possible", "unmatched", "conflicts", "thresholds")


def get_json(client, path, **query):
    response = client.get(path, query)
    assert response.status_code == 200, (path, response.content)
    return response.json()


def post_json(client, path, **body):
    response = client.post(path, body, content_type="application/json")
    assert response.status_code < 300, (path, response.content)
    return response.json()


def read_csv_columns(client, path):
    response = client.get(path)
    assert response.status_code == 200, path
    header, *rows = csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig"), newline=""))
    return {name: [row[index] for row in rows] for index, name in enumerate(header)}


def list_finished_runs(client, project_id):
    return [run for run in get_json(client, f"/api/projects/{project_id}/runs")["items"] if run["status"] == "done"]


def read_runs(client, project_id):
    return [
        {name: run[name] for name in RUN_FIELDS} | {name: run["summary"][name] for name in SUMMARY_FIELDS}
        for run in list_finished_runs(client, project_id)
    ]


def read_explanations(client, project_id):
    """The most probable pair of each run, with the weights that the stored model gives it."""
    explanations = []
    for run in list_finished_runs(client, project_id):
        run_path = f"/api/projects/{project_id}/runs/{run['id']}"
        (pair,) = get_json(client, f"{run_path}/pairs", limit=1)["items"]
        record_ids = {"id_a": pair["a"]["id"], "id_b": pair["b"]["id"]}
        reasons = get_json(client, f"{run_path}/pair", **record_ids)["reasons"]
        weights = [round(reason["weight"], 3) for reason in reasons if reason["title"] != "Other candidates"]
        model = run["config"]["model"]["method"]
        explanations.append(record_ids | {"model": model, "probability": pair["probability"], "weights": weights})
    return explanations


def read_labels(client, project_id):
    return [
        [label["id_a"], label["id_b"], label["match"], label["stale"], label["source"], is_held_out]
        for is_held_out in (False, True)
        for label in get_json(client, f"/api/projects/{project_id}/labels", held_out=is_held_out, limit=1000)["items"]
    ]


def read_download(client, project_id, kind):
    download = post_json(client, f"/api/projects/{project_id}/downloads", kind=kind)
    return read_csv_columns(client, f"/api/projects/{project_id}/downloads/{download['id']}/file")


def look_up_first_record(client, project_id):
    """The entity of the best hit for the values of a record that the project holds."""
    (pair,) = get_json(client, f"/api/projects/{project_id}/runs/current/pairs", limit=1)["items"]
    hits = post_json(client, f"/api/projects/{project_id}/look-up", record=pair["a"]["values"])["items"]
    return hits[0]["entity_id"]


def crawl_pages(client, start_path):
    """The status code by path of one linked page per route, among the paths that start with `start_path`."""
    status_codes, seen_routes, pending_paths = {}, {resolve(start_path).route}, deque([start_path])
    while pending_paths:
        path = pending_paths.popleft()
        response = client.get(path)
        status_codes[path], body = response.status_code, response.getvalue()
        if not response["Content-Type"].startswith("text/html"):
            continue
        for href in re.findall(r'<a [^>]*?href="([^"#]+)', body.decode()):
            link = urljoin(path, html.unescape(href))
            if link.startswith(start_path) and (route := resolve(urlsplit(link).path).route) not in seen_routes:
                seen_routes.add(route)
                pending_paths.append(link)
    return status_codes
