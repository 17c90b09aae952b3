from django.urls import URLPattern, URLResolver, include, path

from annotations.views.results import (
    changes,
    database_targets,
    downloads,
    editing,
    entities,
    lookup,
    overlap,
    rules,
    screening,
    subgroups,
)

within_entity = [
    path("", entities.show_entity, name="entity"),
    path("split/", editing.submit_entity_edit, {"action": "split"}, name="entity_split"),
    path("merge/", editing.submit_entity_edit, {"action": "merge"}, name="entity_merge"),
    path("confirm/", editing.submit_entity_edit, {"action": "confirm"}, name="entity_confirm"),
    path("value/", editing.submit_override, name="entity_override"),
]
within_project: list[URLPattern | URLResolver] = [
    path("entities/", entities.show_entities, name="entities"),
    path("entities/<int:entity_id>/", include(within_entity)),
    path("entities/conflicts/", entities.show_label_conflicts, name="entity_conflicts"),
    path("entities/edits/", entities.show_entity_edits, name="entity_edits"),
    path("entities/edits/<int:batch_id>/undo/", editing.submit_edit_undo, name="entity_undo"),
    path("entities/history/", entities.show_id_history, name="entity_history"),
    path("entities/overlap/", overlap.show_overlap, name="overlap"),
    path("entities/rules/", editing.edit_merge_rules, name="merge_rules"),
    path("entities/rule-conflicts/", rules.show_rule_conflicts, name="rule_conflicts"),
    path("configure/rules/", rules.edit_rules, name="hard_rules"),
    path("configure/rules/change/", rules.submit_rule_action, name="hard_rule_action"),
    path("screening/", screening.show_hits, name="screening"),
    path("screening/settings/", screening.edit_screening, name="screening_settings"),
    path("screening/decide/", screening.submit_hit_decision, name="hit_decision"),
    path("look-up/", lookup.show_lookup, name="lookup"),
    path("subgroups/", subgroups.show_subgroups, name="subgroups"),
    path("downloads/", downloads.show_downloads, name="downloads"),
    path("downloads/<int:download_id>/", downloads.send_download, name="download"),
    path("downloads/databases/", database_targets.show_database_targets, name="database_targets"),
    path("downloads/databases/<int:target_id>/write/", database_targets.submit_write, name="database_target_write"),
    path(
        "downloads/databases/<int:target_id>/remove/",
        database_targets.remove_database_target,
        name="database_target_remove",
    ),
    path("downloads/report/", downloads.show_report, name="report"),
    path("data/<int:dataset_id>/changes/", changes.show_dataset_changes, name="dataset_changes"),
]
urlpatterns = [path("projects/<int:project_id>/", include(within_project))]
