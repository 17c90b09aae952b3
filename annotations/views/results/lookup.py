from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotations.forms.results import LookupForm
from annotations.presenters.lookup import build_match_cards
from annotations.services.results import lookup
from annotations.services.results.entities import CurrentResult
from annotations.views.results.access import render_result_page, require_result
from linkage.engine.errors import InputError
from linkage.services.entities import lookup as lookup_index

INITIAL_MATCH_LIMIT, EXTENDED_MATCH_LIMIT = 5, 25


@require_result
def show_lookup(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    """The record is posted, which keeps its values out of URLs and so out of logs."""
    job = lookup_index.ensure_lookup_index(result.run, retry="retry" in request.POST)
    if "retry" in request.POST:
        return redirect("lookup", result.project.pk)
    form, cards = LookupForm(request.POST or None, lookup_index.get_lookup_columns(result.run)), None
    limit = EXTENDED_MATCH_LIMIT if "more" in request.POST else INITIAL_MATCH_LIMIT
    if not job and form.is_valid():
        try:
            query = form.get_query()
            cards = build_match_cards(result.run, query, lookup.find_entity_matches(result, query, limit))
        except InputError as error:
            form.add_error(None, str(error))
    return render_result_page(
        request, result, "lookup", job=job, form=form, cards=cards, has_more=len(cards or []) == INITIAL_MATCH_LIMIT
    )
