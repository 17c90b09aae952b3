from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotations.forms.name_settings import CompareForm
from annotations.services.studio import configurations
from linkage.engine.names.config import EntityType
from linkage.engine.names.matcher import Matcher
from linkage.views.access import require_project_creator
from linkage.views.responses import report_input_errors


def show_name_comparison(request: HttpRequest) -> HttpResponse:
    form = CompareForm(require_project_creator(request), (request.POST or request.GET).dict())
    context: dict[str, object] = {"form": form}
    if form.is_valid() and form.cleaned_data["name1"] and form.cleaned_data["name2"]:
        matcher = Matcher(
            EntityType(form.cleaned_data["entity_type"]), form.build_config(form.base_configuration.settings)
        )
        context["explanation"] = matcher.explain(
            *(form.cleaned_data[key] for key in ("name1", "name2", "lang1", "lang2"))
        )
    return render(
        request, "studio/explanation.html" if "HX-Request" in request.headers else "studio/compare.html", context
    )


@require_POST
def save_adjusted_configuration(request: HttpRequest) -> HttpResponse:
    form = CompareForm(require_project_creator(request), request.POST.dict())
    with report_input_errors(request):
        form.get_valid_data()
        return redirect(
            configurations.create_match_configuration(
                form.user, f"{form.base_configuration}, adjusted", form.build_config(form.base_configuration.settings)
            )
        )
    return show_name_comparison(request)
