import polars as pl
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotations.presenters.marks import mark_differences
from annotations.services.review.staleness import count_affected_labels
from linkage.engine.data.versions import ADDED, CHANGED, REMOVED
from linkage.services.datasets import diffs, uploads
from linkage.views.access import get_authorized_project
from linkage.views.responses import get_frame_page


def show_dataset_changes(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    """An htmx request, from the dataset's page, gets only the counts."""
    project = get_authorized_project(request, project_id)
    dataset = get_object_or_404(project.datasets.exclude(records_file=""), pk=dataset_id)
    previous = uploads.get_previous_version(dataset)
    if previous is None:
        raise Http404
    rows = diffs.diff_versions(previous, dataset)
    counts = dict(rows["change"].value_counts().rows())
    context = {
        "project": project,
        "dataset": dataset,
        "previous": previous,
        "counts": counts,
        "affected_labels": None if dataset.version else count_affected_labels(dataset),
        "new_columns": [column for column in dataset.columns if column not in previous.columns],
        "removed_columns": [column for column in previous.columns if column not in dataset.columns],
    }
    if "HX-Request" in request.headers:
        return render(request, "results/change_counts.html", context)
    kinds = [CHANGED, ADDED, REMOVED]
    kind = next((name for name in (request.GET.get("show"), *counts) if name in kinds), CHANGED)
    page, page_rows = get_frame_page(request, rows.filter(pl.col("change") == kind))
    changed_records = [
        (
            change.record,
            [
                (column, *mark_differences(old or "", new or ""))
                for column, old, new in change.differences
                if kind == CHANGED
            ],
        )
        for change in diffs.load_record_changes(previous, dataset, page_rows)
    ]
    context |= {"kind": kind, "current": {kind: True}, "page": page, "changed_records": changed_records}
    return render(request, "results/changes.html", context)
