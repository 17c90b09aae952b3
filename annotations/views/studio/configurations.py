from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.forms.name_settings import ConfigurationForm
from annotations.forms.studio import StudioForm, TuneForm
from annotations.models import MatchConfiguration, Tuning
from annotations.services.studio import configurations, evaluations
from annotations.views.studio.access import get_owned_items
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.io.yaml_settings import dump_yaml
from linkage.forms.data import UploadForm
from linkage.views import responses
from linkage.views.access import require_project_creator
from linkage.views.responses import report_input_errors


def list_match_configurations(request: HttpRequest) -> HttpResponse:
    user = require_project_creator(request)
    if request.method == "POST":
        with report_input_errors(request):
            return redirect(
                configurations.import_match_configuration(
                    user, UploadForm(request.POST, request.FILES).get_validated_file()
                )
            )
    context = {
        "configurations": [
            configurations.build_default_configuration(user),
            *get_owned_items(request, MatchConfiguration),
        ],
        "tunings": get_owned_items(request, Tuning).select_related("gold_file", "job")[:20],
        "upload_form": UploadForm(),
        "tune_form": TuneForm(user),
    }
    return render(request, "studio/configurations.html", context)


@require_POST
def copy_match_configuration(request: HttpRequest) -> HttpResponse:
    form = StudioForm(require_project_creator(request), request.POST)
    with report_input_errors(request):
        base = form.get_configuration()
        return redirect(
            configurations.create_match_configuration(
                form.user, f"Copy of {base}" if base.pk else "My configuration", base.config
            )
        )
    return redirect("studio_configurations")


def edit_match_configuration(request: HttpRequest, pk: int) -> HttpResponse:
    configuration = get_object_or_404(get_owned_items(request, MatchConfiguration), pk=pk)
    form = ConfigurationForm(configuration, request.POST or None)
    if form.is_valid():
        with report_input_errors(request):
            if request.POST.get("action") == "copy":
                name, config = form.cleaned_data["name"], form.build_edited_config()
                return redirect(configurations.create_match_configuration(configuration.owner, name, config))
            form.save()
            if request.POST.get("action") == "export":
                return redirect("studio_export_configuration", pk)
            if request.POST.get("action") == "compare":
                return redirect(reverse("studio_compare", query={"configuration": pk}))
            messages.success(request, "Saved. Past evaluations keep the settings that they used.")
            return redirect(configuration)
    return render(request, "studio/configuration.html", {"configuration": configuration, "form": form})


def export_match_configuration(request: HttpRequest, pk: int) -> FileResponse:
    configuration = get_object_or_404(get_owned_items(request, MatchConfiguration), pk=pk)
    return responses.build_text_response(dump_yaml(configuration.config), f"{configuration.name}.yaml")


@require_POST
def delete_match_configuration(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(get_owned_items(request, MatchConfiguration), pk=pk).delete()
    return redirect("studio_configurations")


@require_POST
def submit_tuning(request: HttpRequest) -> HttpResponse:
    form = TuneForm(require_project_creator(request), request.POST)
    with report_input_errors(request):
        return redirect(evaluations.start_tuning(form.get_valid_data()["gold_file"], form.get_configuration()))
    return redirect("studio_configurations")


def show_tuning(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(get_owned_items(request, Tuning), pk=pk)
    titles = {"before": f"{row}, as it was", "after": "Tuned, cross-validated"}
    rows = [(title, ConfusionMatrix(**row.result[key])) for key, title in titles.items() if row.result]
    return render(request, "studio/tuning.html", {"tuning": row, "rows": rows})
