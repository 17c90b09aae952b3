import polars as pl
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.forms.screening import HitDecisionForm, ScreeningForm
from annotations.models import Screening
from annotations.presenters.screening import build_screened_records
from annotations.services.results.entities import CurrentResult
from annotations.services.screening import decisions, hit_lists, settings
from annotations.views.results.access import render_result_page, require_result
from annotations.views.results.entities import get_search_query
from linkage.engine.errors import InputError
from linkage.engine.screening.hits import HitStatus
from linkage.services.datasets import records
from linkage.views.access import get_authorized_run, get_request_user
from linkage.views.responses import get_frame_page, report_input_errors

RECORDS_PER_PAGE = 10
COMPARED_THRESHOLDS = (0.001, 0.01, 0.1, 0.5)
HIT_FILTERS = {"new": pl.col("is_new")} | {status.value: pl.col("status") == status.value for status in HitStatus}
CONFIRMATIONS = {
    HitStatus.CLEARED: "Cleared. It stays cleared until either record changes.",
    HitStatus.CONFIRMED: "Confirmed as a match.",
    HitStatus.OPEN: "The hit is open again.",
}


@require_result
def show_hits(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    run = result.run
    if not (screening := settings.get_screening(run)):
        return redirect("screening_settings", result.project.pk)
    hits, query = hit_lists.load_hits(run, screening), get_search_query(request)
    hit_counts = hits.select(**{name: condition.sum() for name, condition in HIT_FILTERS.items()}).row(0, named=True)
    filter_name = name if (name := request.GET.get("show")) in HIT_FILTERS else HitStatus.OPEN.value
    hits = hits.filter(HIT_FILTERS[filter_name])
    if query:
        matching_indices = records.search_records(run.datasets, query).implode()
        hits = hits.filter(pl.any_horizontal(pl.col("record", "reference").is_in(matching_indices)))
    page, page_records = get_frame_page(request, hits.select("record").unique(maintain_order=True), RECORDS_PER_PAGE)
    page_hits = hits.join(page_records, on="record", how="semi", maintain_order="left")
    reference = run.datasets[settings.get_reference_index(run, screening)]
    return render_result_page(
        request,
        result,
        "screening",
        screening=screening,
        reference=reference,
        screened_count=run.pair_space.record_count - reference.record_count,
        previous_run=hit_lists.find_previous_run(run),
        hit_counts=hit_counts,
        filter_name=filter_name,
        query=query,
        page=page,
        screened_records=build_screened_records(run, screening, page_hits),
    )


@require_result
def edit_screening(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    run, screening = result.run, settings.get_screening(result.run)
    form = ScreeningForm(request.POST or None, screening or Screening(), run.datasets)
    if form.is_valid():
        with report_input_errors(request):
            reference_side, threshold = form.cleaned_data["reference_side"], form.cleaned_data["percentage"] / 100
            settings.save_screening(run, get_request_user(request), reference_side, threshold)
            return redirect("screening", result.project.pk)
    hit_counts = screening and hit_lists.count_hits_by_threshold(run, screening, COMPARED_THRESHOLDS)
    return render_result_page(request, result, "screening_settings", form=form, hit_counts=hit_counts)


@require_POST
def submit_hit_decision(request: HttpRequest, project_id: int) -> HttpResponse:
    """The query string is that of the hit list, to which the response returns."""
    run, form = get_authorized_run(request, project_id, "current"), HitDecisionForm(request.POST)
    with report_input_errors(request):
        if not form.is_valid():
            raise InputError("That decision could not be read, so nothing was saved. Try it again.")
        fingerprint, status, note = (form.cleaned_data[name] for name in ("fingerprint", "status", "note"))
        decisions.decide_hits(run, get_request_user(request), [fingerprint], status, note)
        messages.success(request, CONFIRMATIONS[status])
    return redirect(reverse("screening", args=[project_id], query=request.GET))
