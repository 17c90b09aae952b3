"""The Team pages: statistics, guidelines, review settings and column visibility."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from annotations.forms.team import GuidelineForm, ReviewSettingsForm, VisibilityForm
from annotations.services.review import guidelines, masking, synchronization
from annotations.services.statistics import team
from annotations.views.access import begin_review_request
from linkage.engine.errors import InputError
from linkage.models import Role


@require_GET
def show_team(request: HttpRequest, project_id: int) -> HttpResponse:
    review, _ = begin_review_request(request, project_id, Role.ADJUDICATOR)
    context = {"project": review.project, "review": review, "team": team.compute_team_statistics(review)}
    return render(request, "team/overview.html", context)


@require_http_methods(["GET", "POST"])
def edit_guidelines(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADJUDICATOR)
    project, latest_guideline = review.project, review.guideline
    initial = (
        {"text": latest_guideline.text, "based_on": latest_guideline.version} if latest_guideline else {"based_on": 0}
    )
    form = GuidelineForm(request.POST or None, initial=initial)
    if form.is_valid():
        try:
            guideline = guidelines.publish_guideline(project, user, **form.cleaned_data)
        except InputError as error:
            form = GuidelineForm(request.POST.dict() | {"based_on": initial["based_on"]})
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Version {guideline.version} is now beside every pair.")
            return redirect("guidelines", project_id)
    context = {"project": project, "form": form, "versions": project.guidelines.select_related("author")}
    return render(request, "team/guidelines.html", context)


@require_http_methods(["GET", "POST"])
def edit_review_settings(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADMIN)
    form = ReviewSettingsForm(request.POST or None, instance=review.settings)
    if form.is_valid():
        synchronization.update_review_settings(
            review.project, user, {name: form.cleaned_data[name] for name in form.changed_data}
        )
        messages.success(request, "The review settings are saved.")
        return redirect("review_settings", project_id)
    return render(request, "team/settings.html", {"project": review.project, "review": review, "form": form})


@require_http_methods(["GET", "POST"])
def edit_column_visibility(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADMIN)
    mask = masking.ColumnMask(review.settings.columns)
    form = VisibilityForm(request.POST or None, review.datasets, mask, review.data_version)
    if form.is_valid():
        masking.save_column_visibility(review, user, form.get_visibility_by_column())
        messages.success(request, "Saved. It applies to annotators from their next pair, and to their history.")
        return redirect("review_columns", project_id)
    return render(request, "team/columns.html", {"project": review.project, "form": form})
