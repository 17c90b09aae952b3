from django.http import HttpRequest, HttpResponse

from annotations.services.results.entities import CurrentResult
from annotations.services.results.overlap import compute_overlap
from annotations.views.results.access import render_result_page, require_result

MAX_DISPLAYED_COMBINATIONS = 30


@require_result
def show_overlap(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    overlap = compute_overlap(result)
    combinations = overlap.combinations[:MAX_DISPLAYED_COMBINATIONS]
    return render_result_page(request, result, "overlap", overlap=overlap, combinations=combinations)
