import polars as pl
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotations.models import EntityEdit
from annotations.services.results import browsing, detail, editing, id_history
from annotations.services.results.decisions import count_current_decisions
from annotations.services.results.edit_labels import EditedRecords
from annotations.services.results.entities import CurrentResult
from annotations.views.results.access import render_result_page, require_result
from linkage.services.entities import snapshots
from linkage.views.responses import PAGE_SIZE, get_frame_page, get_page

MEMBERS_PER_PAGE = 100


def get_search_query(request: HttpRequest) -> str:
    return request.GET.get("q", "").strip()[:200]


@require_result
def show_entities(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    """An htmx request, from the Overview, gets only the counts."""
    if "HX-Request" in request.headers:
        return render_result_page(request, result, "current_counts", decision_counts=count_current_decisions(result))
    query, only_suspicious = get_search_query(request), "suspicious" in request.GET
    page, rows = get_frame_page(request, browsing.list_entities(result, query, only_suspicious))
    previews = browsing.build_entity_previews(result, rows)
    return render_result_page(
        request, result, "entities", page=page, previews=previews, query=query, only_suspicious=only_suspicious
    )


@require_result
def show_entity(request: HttpRequest, result: CurrentResult, entity_id: int) -> HttpResponse:
    members = snapshots.load_entity_members(result.snapshot, [entity_id])
    if members.is_empty():
        return _show_retired_id(request, result, entity_id)
    page, page_members = get_frame_page(request, members, MEMBERS_PER_PAGE)
    links, query = browsing.load_member_links(result, members), get_search_query(request)
    rows, values = detail.load_entity_detail(result, members, page_members["record"].to_list(), links)
    search_results = browsing.list_entities(result, query).filter(pl.col("entity_id") != entity_id) if query else None
    batch_id = request.session.pop("entity_edit", None)
    batch = batch_id and result.project.ruling_batches.filter(pk=batch_id, undone_at=None).first()
    return render_result_page(
        request,
        result,
        "entity",
        summary=browsing.load_entity_summaries(result, [entity_id]).row(0, named=True),
        next_suspicious_id=browsing.find_next_suspicious_entity(result, entity_id),
        page=page,
        members=rows,
        values=values,
        disagreements=[value for value in values if len(value.variants) > 1],
        query=query,
        neighbours=browsing.build_entity_previews(
            result,
            browsing.find_neighbour_entities(result, members, links)
            if search_results is None
            else search_results.head(10),
        ),
        conflicts=browsing.load_labelled_pairs(result, links.filter("broken").head(PAGE_SIZE)),
        events=id_history.load_id_history(result, entity_id).head(PAGE_SIZE).to_dicts(),
        edit=batch,
        separated_entity_id=batch and editing.find_separated_entity(result, batch),
    )


def _show_retired_id(request: HttpRequest, result: CurrentResult, entity_id: int) -> HttpResponse:
    retired = id_history.trace_retired_id(result, entity_id)
    if retired is None:
        raise Http404
    if retired.successor_id and not retired.is_divided:
        messages.info(request, f"Entity {entity_id} was merged, and is now part of entity {retired.successor_id}.")
        return redirect("entity", result.project.pk, retired.successor_id)
    events = retired.events.head(PAGE_SIZE).to_dicts()
    return render_result_page(request, result, "retired_entity", entity_id=entity_id, retired=retired, events=events)


@require_result
def show_label_conflicts(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    page, rows = get_frame_page(request, snapshots.read_snapshot_table(result.snapshot, "labels").filter("broken"))
    return render_result_page(
        request, result, "conflicts", page=page, conflicts=browsing.load_labelled_pairs(result, rows)
    )


@require_result
def show_entity_edits(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    edits = EntityEdit.objects.filter(batch__project=result.project).select_related("batch__user", "batch__undone_by")
    page = get_page(request, edits.order_by("-batch"))
    edited_records = EditedRecords(result.project.get_review_datasets(), page)
    rows = [(edit.batch, len(edit.record_keys), edited_records.count_changed_records(edit)) for edit in page]
    return render_result_page(request, result, "edits", page=page, rows=rows)


@require_result
def show_id_history(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    page, rows = get_frame_page(request, id_history.load_id_history(result), 2 * PAGE_SIZE)
    return render_result_page(request, result, "history", page=page, events=rows.to_dicts())
