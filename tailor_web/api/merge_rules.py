from django.http import HttpRequest
from ninja import Path, Router

from annotations.services.results import entities
from linkage.engine.entities.merge_settings import MergeSettings
from linkage.engine.io.yaml_settings import validate_settings
from linkage.services.entities import merged_records
from linkage.views.access import get_authorized_project, get_request_user

router = Router(tags=["Entities"])


@router.get("/merge-rules", response=MergeSettings)
def get_merge_rules(request: HttpRequest, project_id: Path[int]) -> MergeSettings:
    """The rules that make each entity's merged record."""
    return merged_records.get_merge_settings(get_authorized_project(request, project_id))


@router.put("/merge-rules", response=MergeSettings)
def set_merge_rules(request: HttpRequest, project_id: Path[int], body: MergeSettings) -> MergeSettings:
    """Replace them. They may name only the columns of the current result's merged records."""
    result = entities.refresh_entity_snapshot(get_authorized_project(request, project_id))
    settings = validate_settings(body.model_dump(), MergeSettings, "The merge rules")
    merged_records.save_merge_settings(result.run, get_request_user(request), settings)
    return settings
