from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkage.engine import synthetic
from linkage.forms.controls import SettingsForm
from linkage.services.maintenance import sample_project
from linkage.views.access import require_project_creator


def generate_project(request: HttpRequest) -> HttpResponse:
    user = require_project_creator(request)
    form = SettingsForm(synthetic.GeneratorSettings, {}, request.POST)
    if request.method == "POST" and (settings := form.validate()):
        return redirect("data", sample_project.create_sample_project(user, settings).pk)
    return render(request, "projects/generate.html", {"form": form})
