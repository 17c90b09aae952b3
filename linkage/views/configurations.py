from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage.engine.io.yaml_settings import MAX_BYTES
from linkage.forms.data import UploadForm
from linkage.models import Configuration, Dataset
from linkage.services.runs import configurations
from linkage.views import responses
from linkage.views.access import get_authorized_project, get_authorized_run, get_request_user
from linkage.views.responses import report_input_errors


def manage_configurations(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    if request.method == "POST":
        with report_input_errors(request):
            if "import" in request.POST:
                file = UploadForm(request.POST, request.FILES).get_validated_file()
                name = str(file.name).rpartition(".")[0] or str(file.name)
                config = configurations.parse_config_yaml(file.read(MAX_BYTES + 1), str(file.name))
            else:
                name, config = request.POST.get("name", ""), configurations.get_effective_config(project)
            saved = configurations.save_configuration(project, get_request_user(request), name, config)
            messages.success(request, f"Saved as “{saved}”.")
        return redirect("configurations", project.pk)
    context = {
        "project": project,
        "configurations": project.configurations.all(),
        "yaml": configurations.dump_config_yaml(
            configurations.get_effective_config(project), project.get_current_datasets()
        ),
    }
    return render(request, "configure/saved.html", context)


@require_POST
def manage_configuration(request: HttpRequest, project_id: int, configuration_id: int) -> HttpResponse:
    saved = _get_saved_configuration(request, project_id, configuration_id)
    if "use" in request.POST:
        configurations.set_project_config(saved.project, get_request_user(request), saved.config)
        messages.success(request, f"The project now uses “{saved}”. Changes here leave the saved one as it is.")
        return redirect("configure", project_id)
    if "copy" in request.POST:
        configurations.save_configuration(saved.project, get_request_user(request), saved.name, saved.config)
    elif "delete" in request.POST:
        saved.delete()
    return redirect("configurations", project_id)


def export_saved_configuration(request: HttpRequest, project_id: int, configuration_id: int) -> FileResponse:
    saved = _get_saved_configuration(request, project_id, configuration_id)
    return _build_yaml_response(saved.config, saved.project.get_current_datasets(), saved.name)


def export_project_configuration(request: HttpRequest, project_id: int) -> FileResponse:
    project = get_authorized_project(request, project_id)
    return _build_yaml_response(configurations.get_effective_config(project), project.get_current_datasets(), "config")


def export_run_configuration(request: HttpRequest, project_id: int, run_id: int | str) -> FileResponse:
    run = get_authorized_run(request, project_id, run_id)
    return _build_yaml_response(run.config, run.datasets, f"run-{run.number}")


def _get_saved_configuration(request: HttpRequest, project_id: int, configuration_id: int) -> Configuration:
    return get_object_or_404(get_authorized_project(request, project_id).configurations, pk=configuration_id)


def _build_yaml_response(config: dict, datasets: list[Dataset], name: str) -> FileResponse:
    return responses.build_text_response(configurations.dump_config_yaml(config, datasets), f"{name}.yaml")
