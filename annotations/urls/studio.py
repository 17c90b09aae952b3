from django.urls import include, path

from annotations.views.studio import compare, configurations, evaluations, gold_files, search

studio_patterns = [
    path("compare/", compare.show_name_comparison, name="studio_compare"),
    path("compare/keep/", compare.save_adjusted_configuration, name="studio_keep_settings"),
    path("evaluate/", gold_files.manage_gold_files, name="studio_evaluate"),
    path("evaluate/files/<int:pk>/", gold_files.show_gold_file, name="studio_gold_file"),
    path("evaluate/files/<int:pk>/gold.csv", gold_files.download_gold_file, name="studio_download_gold"),
    path("evaluate/files/<int:pk>/send/", gold_files.send_blank_pairs, name="studio_send_pairs"),
    path("evaluate/files/<int:pk>/stop/", gold_files.stop_blank_pair_review, name="studio_stop_pairs"),
    path("evaluate/files/<int:pk>/collect/", gold_files.collect_blank_pair_labels, name="studio_collect_pairs"),
    path("evaluate/files/<int:pk>/delete/", gold_files.delete_gold_file, name="studio_delete_gold_file"),
    path("evaluate/side-by-side/", evaluations.compare_name_evaluations, name="studio_side_by_side"),
    path("evaluate/<int:pk>/", evaluations.show_name_evaluation, name="studio_evaluation"),
    path("evaluate/<int:pk>/lines/<int:line>/", evaluations.explain_gold_pair, name="studio_explain"),
    path("evaluate/<int:pk>/scores.csv", evaluations.download_name_scores, name="studio_scores"),
    path(
        "evaluate/<int:pk>/configuration.yaml",
        evaluations.download_evaluated_configuration,
        name="studio_used_configuration",
    ),
    path("evaluate/<int:pk>/threshold/", evaluations.save_threshold_configuration, name="studio_keep_threshold"),
    path("evaluate/<int:pk>/delete/", evaluations.delete_name_evaluation, name="studio_delete_evaluation"),
    path("configure/", configurations.list_match_configurations, name="studio_configurations"),
    path("configure/copy/", configurations.copy_match_configuration, name="studio_copy_configuration"),
    path("configure/<int:pk>/", configurations.edit_match_configuration, name="studio_configuration"),
    path("configure/<int:pk>/export/", configurations.export_match_configuration, name="studio_export_configuration"),
    path("configure/<int:pk>/delete/", configurations.delete_match_configuration, name="studio_delete_configuration"),
    path("configure/tune/", configurations.submit_tuning, name="studio_tune"),
    path("configure/tune/<int:pk>/", configurations.show_tuning, name="studio_tuning"),
    path("search/", search.manage_name_lists, name="studio_search"),
    path("search/<int:pk>/", search.show_name_list, name="studio_name_list"),
    path("search/<int:pk>/delete/", search.delete_name_list, name="studio_delete_name_list"),
    path("search/<int:pk>/batch/", search.submit_batch_search, name="studio_start_batch"),
    path("search/batches/<int:pk>/", search.show_batch_search, name="studio_batch_search"),
    path("search/batches/<int:pk>/hits.csv", search.download_batch_hits, name="studio_download_batch"),
    path("search/batches/<int:pk>/delete/", search.delete_batch_search, name="studio_delete_batch"),
]

urlpatterns = [path("studio/", include(studio_patterns))]
