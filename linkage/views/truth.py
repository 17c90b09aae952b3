import polars as pl
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage.forms.data import UploadForm
from linkage.models import Truth
from linkage.services import activity
from linkage.services.datasets.pair_keys import get_source_columns
from linkage.services.runs import ground_truth
from linkage.views import responses
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


def upload_ground_truth(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    if request.method == "POST":
        with report_input_errors(request):
            file = UploadForm(request.POST, request.FILES).get_validated_file()
            truth = ground_truth.save_ground_truth(project, file.read(), str(file.name))
            activity.log_activity(project, get_request_user(request), "uploaded true pairs", truth.name)
            messages.success(request, f"{truth.pair_count:,} true pairs were read.")
            return redirect("truth", project.pk)
    context = {"project": project, "truth": Truth.objects.filter(project=project).first()}
    return render(request, "data/truth.html", context)


def download_ground_truth(request: HttpRequest, project_id: int) -> FileResponse:
    truth = get_object_or_404(Truth, project=get_authorized_project(request, project_id))
    pairs = ground_truth.scan_ground_truth(truth).collect()
    pairs = pairs.select(
        pl.col("key_a").alias("id_a"), pl.col("key_b").alias("id_b"), *get_source_columns(truth.project)
    )
    return responses.build_table_response(pairs, "truth")


@require_POST
def remove_ground_truth(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    ground_truth.delete_ground_truth(project)
    activity.log_activity(project, get_request_user(request), "removed the true pairs")
    return redirect("truth", project.pk)
