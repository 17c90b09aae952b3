import json

import pytest
from django.core.files.base import ContentFile

from annotations.models import RulingOrigin
from annotations.services.rules.previews import start_rule_preview
from annotations.services.studio import batches, configurations, evaluations, gold_files, name_lists
from linkage.engine.data.rules import Rule
from linkage.engine.names.config import MatchConfig
from linkage.engine.names.gold import GOLD_COLUMNS
from linkage.services.datasets import uploads as datasets
from linkage.services.projects import tokens
from tailor_web.accounts import links
from tailor_web.archives import exporting
from tests.annotations.results.helpers import get_entity_ids
from tests.support.factories import make_csv_file
from tests.support.populated_project import (
    REMARK,
    make_id_pair,
    make_marked_up_table,
    make_markup,
    make_populated_project,
    make_record_id,
)
from tests.tailor_web.api.conftest import make_admin_client

PREVIEW_ROUTES = ["run_preview", "api:get_preview", "api:list_preview_changes"]


@pytest.fixture
def scenario(db, caplog, oidc_provider):
    """The populated project, with the path arguments and query of each route."""
    # Otherwise each refusal is logged with a traceback.
    caplog.set_level("ERROR", "django.request")
    scenario = make_populated_project()
    project, admin = scenario.project, scenario.admin
    exporting.enqueue_export(project, admin)
    tokens.issue_token(admin, make_markup("token"))
    scenario.draft = datasets.upload_draft(
        project, "a", make_csv_file(make_marked_up_table(), make_markup("draft")), admin
    )
    invitation, batch_ids_by_origin = (
        project.invitations.get(),
        {batch.source: batch.pk for batch in project.ruling_batches.all()},
    )
    scenario.arguments = {
        "project_id": project.pk,
        "dataset_id": project.current_run.datasets[0].pk,
        "run_id": project.current_run_id,
        "experiment_id": project.experiments.get().pk,
        "configuration_id": project.configurations.get().pk,
        "membership_id": scenario.colleague.memberships.get().pk,
        "invitation_id": invitation.pk,
        "job_id": project.current_run.job_id,
        "scheduled_run_id": project.scheduled_runs.get().pk,
        "download_id": project.downloads.get().pk,
        "connection_id": project.database_connections.get().pk,
        "target_id": project.database_targets.get().pk,
        "import_id": project.label_imports.get().pk,
        "entity_id": get_entity_ids(project)[make_record_id(1)],
        "erasure_id": project.erasures.get().pk,
        "pair_id": scenario.disputed.pk,
        "vote_id": scenario.vote.pk,
        "token_id": admin.api_tokens.get().pk,
        "user_id": scenario.colleague.pk,
        "number": 1,
        "side": "a",
        "table": "pairs",
        "file_format": "csv",
        "line": 2,
    }
    *_, uidb64, token, _ = links.build_password_path(scenario.colleague).split("/")
    rule_preview = start_rule_preview(project.current_run, admin, Rule(match_if_equal=[REMARK]))
    scenario.arguments_by_route = {
        "api:get_rule_preview": {"job_id": rule_preview.pk},
        "entity_undo": {"batch_id": batch_ids_by_origin[RulingOrigin.ENTITY_EDIT]},
        "undo_ruling": {"batch_id": batch_ids_by_origin[RulingOrigin.ADJUDICATION]},
        "api:undo_labels": {"batch_id": _add_api_labels(scenario)},
        **{route: {"run_id": project.runs.held().get().pk} for route in PREVIEW_ROUTES},
        "first_admin": {"token": "expired"},
        "join": {"token": invitation.get_absolute_url().split("/")[-2]},
        "password_set": {"uidb64": uidb64, "token": token},
    } | _add_studio_data(scenario)
    a, b = make_id_pair(1, 61)
    scenario.queries = {
        "hard_rules": {"preview": rule_preview.pk},
        "pair": {"a": a, "b": b},
        "api:get_pair": {"id_a": a, "id_b": b},
        "pattern_pairs": {"pattern": json.dumps({REMARK: "same"})},
        "erasure_preview": {"entity": scenario.arguments["entity_id"]},
        "subgroups": {"column": f"a:{REMARK}"},
        "report": {"column": f"a:{REMARK}"},
        "other_candidates": {"token": scenario.lease.token},
        "studio_side_by_side": {"evaluation": scenario.evaluations},
    }
    return scenario


def _add_api_labels(scenario):
    a, b = make_id_pair(40, 41)
    return (
        make_admin_client(scenario.project)
        .post("/labels", labels=[{"id_a": a, "id_b": b, "match": False}])
        .json()["id"]
    )


def _add_studio_data(scenario):
    name = make_markup("name").replace('"', '""')
    rows = [f'"Ann {name}",,"Ann {name}",,PERSON,N', "Ann Lee,,Bo Ek,,PERSON,Y", f'"{name}",,Bo,,PERSON,']
    rows += [f"Ann Lee{n},,Ann Lee{n},,PERSON,Y\nAnn Lee{n},,Bo Ek,,PERSON,N" for n in "abcdefghijkl"]
    names = f'name\n"Ann {name}"\nBo Ek\n'.encode()
    configuration = configurations.create_match_configuration(
        scenario.admin, make_markup("settings"), MatchConfig(stop_words=[make_markup("stop")])
    )
    gold = "\n".join([",".join(GOLD_COLUMNS), *rows]).encode()
    gold_file = gold_files.create_gold_file(scenario.admin, ContentFile(gold, make_markup("gold_file")), configuration)
    evaluation = evaluations.start_name_evaluation(gold_file, configuration)
    scenario.evaluations = [row.pk for row in gold_file.evaluations.all()]
    name_list = name_lists.create_name_list(scenario.admin, ContentFile(names, make_markup("list")), "PERSON")
    routes_by_item = {
        gold_file: "gold_file download_gold send_pairs stop_pairs collect_pairs delete_gold_file",
        evaluation: "evaluation explain scores used_configuration keep_threshold delete_evaluation",
        configuration: "configuration export_configuration delete_configuration",
        evaluations.start_tuning(gold_file, configuration): "tuning",
        name_list: "name_list delete_name_list start_batch",
        batches.start_batch_search(name_list, ContentFile(names, make_markup("batch")), configuration, 5): (
            "batch_search download_batch delete_batch"
        ),
    }
    return {f"studio_{route}": {"pk": item.pk} for item, routes in routes_by_item.items() for route in routes.split()}
