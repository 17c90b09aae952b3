from django.urls import include, path

from annotations.views import audits, evaluation, gold, label_imports

within_project = [
    path("measure/", evaluation.show_evaluation, name="measure"),
    path(
        "measure/false-positives/",
        evaluation.show_misclassified_pairs,
        {"false_positives": True},
        name="false_positives",
    ),
    path(
        "measure/false-negatives/",
        evaluation.show_misclassified_pairs,
        {"false_positives": False},
        name="false_negatives",
    ),
    path("measure/runs/", evaluation.show_run_comparison, name="measure_runs"),
    path("measure/audits/", audits.submit_audit_start, name="start_audit"),
    path("measure/audits/<int:number>/extend/", audits.submit_audit_extension, name="extend_audit"),
    path("measure/audits/<int:number>/stop/", audits.submit_audit_stop, name="stop_audit"),
    path("gold/", gold.show_gold_sets, name="gold_sets"),
    path("gold/<int:number>/", gold.show_gold_set, name="gold_set"),
    path("gold/<int:number>/names/", gold.send_name_pairs, name="gold_name_pairs"),
    path("gold/<int:number>/<slug:table>.<slug:file_format>", gold.send_gold_table, name="gold_download"),
    path("gold/imports/", label_imports.upload_labels, name="import_labels"),
    path("gold/imports/<int:import_id>/", label_imports.show_label_import, name="label_import"),
    path("gold/imports/<int:import_id>/apply/", label_imports.apply_import, name="apply_label_import"),
    path("gold/imports/<int:import_id>/undo/", label_imports.undo_import, name="undo_label_import"),
    path("gold/imports/<int:import_id>/discard/", label_imports.discard_import, name="discard_label_import"),
]

urlpatterns = [path("projects/<int:project_id>/", include(within_project))]
