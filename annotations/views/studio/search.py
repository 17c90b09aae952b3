import polars as pl
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.forms.studio import BatchForm, NameListForm, SearchForm
from annotations.models import BatchSearch, NameList
from annotations.services.studio import batches, items, name_lists
from annotations.views.studio.access import get_owned_items
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.views import responses
from linkage.views.access import require_project_creator
from linkage.views.responses import get_page, report_input_errors


def manage_name_lists(request: HttpRequest) -> HttpResponse:
    user, form = require_project_creator(request), NameListForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with report_input_errors(request):
            return redirect(name_lists.create_name_list(user, **form.cleaned_data))
    return render(
        request,
        "studio/name_lists.html",
        {"form": form, "lists": get_owned_items(request, NameList).select_related("job")},
    )


def show_name_list(request: HttpRequest, pk: int) -> HttpResponse:
    name_list = get_object_or_404(get_owned_items(request, NameList), pk=pk)
    form = SearchForm(name_list.owner, request.POST or request.GET or None)
    context = {"name_list": name_list, "form": form, "batch_form": BatchForm(name_list.owner, prefix="batch")}
    if name_list.result and form.is_valid() and form.cleaned_data["name"]:
        query = pl.DataFrame({"name": [form.cleaned_data["name"]], "lang": [form.cleaned_data["language"]]})
        config = form.get_configuration().config
        hits = name_lists.search_name_list(name_list, query, config).to_dicts()
        context |= {"hits": hits, "threshold": config.threshold, "full": len(hits) == name_lists.MAX_DISPLAYED_HITS}
    return render(request, "studio/hits.html" if "HX-Request" in request.headers else "studio/name_list.html", context)


@require_POST
def delete_name_list(request: HttpRequest, pk: int) -> HttpResponse:
    items.delete_item(get_object_or_404(get_owned_items(request, NameList), pk=pk))
    return redirect("studio_search")


@require_POST
def submit_batch_search(request: HttpRequest, pk: int) -> HttpResponse:
    name_list = get_object_or_404(get_owned_items(request, NameList), pk=pk, result__has_key="count")
    form = BatchForm(name_list.owner, request.POST, request.FILES, prefix="batch")
    with report_input_errors(request):
        return redirect(
            batches.start_batch_search(
                name_list,
                form.get_valid_data()["file"],
                form.get_configuration(),
                form.cleaned_data["limit"],
                form.cleaned_data["column"],
            )
        )
    return redirect(name_list)


def show_batch_search(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(get_owned_items(request, BatchSearch), pk=pk)
    context: dict[str, object] = {"batch": row}
    if row.result:
        queries, has_expected_answers = items.scan_item_table(row, "queries"), "counts" in row.result
        if "only" in request.GET:
            queries = queries.filter(
                pl.col("fp") + pl.col("fn") > 0 if has_expected_answers else pl.col("hits").is_not_null()
            )
        context |= {
            "page": get_page(request, queries),
            "counts": has_expected_answers and ConfusionMatrix(**row.result["counts"]),
        }
    return render(request, "studio/batch.html", context)


def download_batch_hits(request: HttpRequest, pk: int) -> FileResponse:
    row = get_object_or_404(get_owned_items(request, BatchSearch), pk=pk, result__has_key="queries")
    return responses.build_table_response(batches.build_hits_table(row), "hits")


@require_POST
def delete_batch_search(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(get_owned_items(request, BatchSearch), pk=pk)
    items.delete_item(row)
    return redirect(row.name_list)
