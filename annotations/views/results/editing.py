from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotations.forms.merge_rules import MergeRulesForm
from annotations.forms.results import EditForm
from annotations.models import RulingOrigin
from annotations.services.results import editing
from annotations.services.results.entities import CurrentResult, refresh_entity_snapshot
from annotations.views.results.access import render_result_page, require_result
from linkage.services.entities import merged_records, snapshots
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


@require_POST
@require_result
def submit_entity_edit(request: HttpRequest, result: CurrentResult, entity_id: int, action: str) -> HttpResponse:
    """Redirect to the entity of the remaining records, whose id may have changed."""
    with report_input_errors(request):
        data, user = EditForm(request.POST).get_valid_data(result), get_request_user(request)
        members = editing.get_member_indices(result, entity_id)
        match action:
            case "split":
                batch = editing.split_entity(result, user, entity_id, data["records"])
            case "merge":
                batch = editing.merge_entities(result, user, entity_id, data["other"] or 0)
            case _:
                batch = editing.confirm_entity(result, user, entity_id)
        request.session["entity_edit"] = batch.pk
        remaining_index = min(set(members) - set(data["records"]), default=members[0])
        entity_id = snapshots.load_entity_ids(
            refresh_entity_snapshot(result.project).snapshot, [remaining_index]
        ).item()
    return redirect("entity", result.project.pk, entity_id)


@require_POST
@require_result
def submit_override(request: HttpRequest, result: CurrentResult, entity_id: int) -> HttpResponse:
    with report_input_errors(request):
        data = EditForm(request.POST).get_valid_data(result)
        choice = None if "clear" in request.POST else next(iter(data["records"]), data["value"])
        editing.override_merged_value(result, get_request_user(request), entity_id, data["column"], choice)
        messages.success(request, f"The merged record's {data['column']} was changed.")
    return redirect("entity", result.project.pk, entity_id)


@require_POST
def submit_edit_undo(request: HttpRequest, project_id: int, batch_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    batch = get_object_or_404(project.ruling_batches, pk=batch_id, source=RulingOrigin.ENTITY_EDIT)
    editing.undo_entity_edit(batch, get_request_user(request))
    if repeating_edits := editing.find_repeating_edits(batch):
        notes = ", ".join(f"“{edit.note}”" for edit in repeating_edits)
        advice = f"It still holds through what was done later: {notes}. To reverse it, undo that too."
        messages.warning(request, f"Undone: {batch.note}. {advice}")
    else:
        messages.success(request, f"Undone: {batch.note}.")
    entity_id = request.POST.get("entity", "")
    return (
        redirect("entity", project.pk, int(entity_id[:18]))
        if entity_id.isdecimal()
        else redirect("entity_edits", project.pk)
    )


@require_result
def edit_merge_rules(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    project = result.project
    form = MergeRulesForm(
        request.POST or None,
        merged_records.get_merge_settings(project),
        list(merged_records.build_column_mapping(result.run)),
        {dataset.side: dataset.title for dataset in result.run.datasets},
    )
    if form.is_valid():
        merged_records.save_merge_settings(result.run, get_request_user(request), form.settings)
        messages.success(request, "The merge rules were saved. Entities and downloads follow them from now on.")
        return redirect("merge_rules", project.pk)
    return render_result_page(
        request, result, "merge_rules", form=form, warnings=merged_records.get_merge_warnings(result.run)
    )
