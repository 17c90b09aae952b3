"""Who may use each route. A new route fails the walk until it is listed here."""

ANYONE = "health sign_in first_admin join password_set sso_start sso_callback api:openapi-json"
SIGNED_IN = "home sign_out password_change sso_account api_reference api_tokens api:list_projects"
CREATORS = """
    new_project generate project_import project_import_upload project_import_discard api:create_project
    api:compare_names studio_compare studio_keep_settings studio_evaluate studio_side_by_side studio_configurations
    studio_copy_configuration studio_tune studio_search
"""
# The owner of the object in the path. Here the project's admin owns them all.
OWNER = """
    api_token_revoke studio_gold_file studio_download_gold studio_send_pairs studio_stop_pairs studio_collect_pairs
    studio_delete_gold_file studio_evaluation studio_explain studio_scores studio_used_configuration
    studio_keep_threshold studio_delete_evaluation studio_configuration studio_export_configuration
    studio_delete_configuration studio_tuning studio_name_list studio_delete_name_list studio_start_batch
    studio_batch_search studio_download_batch studio_delete_batch
"""
SITE_ADMIN = """
    accounts account_level account_password_link connections new_connection connection connection_delete
    api:list_connections api:create_connection api:replace_connection api:delete_connection
"""
# The annotator whose vote or lease it is, and no other member.
VOTER = "revise_vote other_candidates"
MEMBERS = """
    project review vote answer_task search_source undo_vote reveal release review_history calibration_outcome
    api:get_project
"""
ADJUDICATORS = """
    adjudicate rule rulings undo_ruling team guidelines calibration close_calibration known_answers toggle_known_answer
"""
ADMINS = """
    project_settings project_delete project_export project_archive activity job job_cancel
    members member_role member_remove invite invitation_withdraw
    data dataset_upload fields dataset dataset_accept dataset_discard dataset_original dataset_changes
    source overlap api:list_sources api:update_source api:get_overlap
    truth truth_download truth_remove
    database_sources database_source database_source_refresh database_source_remove
    database_targets database_target_write database_target_remove
    api:get_databases api:set_database_source api:get_database_source api:refresh_database_source
    api:delete_database_source api:add_database_target api:get_database_target api:write_database_target
    api:delete_database_target
    configure configure_searching configure_deciding configure_yaml configurations configuration configuration_yaml
    runs run pairs pair run_differences run_thresholds run_model run_yaml run_adopt run_delete
    experiments experiment experiment_delete take_up_pair review_columns review_settings
    patterns pattern_pairs draw_pattern_sample pattern_group extend_pattern_sample decide_pattern_group
    undo_pattern_group discard_pattern_group when_to_stop subgroups
    measure false_positives false_negatives measure_runs start_audit extend_audit stop_audit
    gold_sets gold_set gold_name_pairs gold_download
    import_labels label_import apply_label_import undo_label_import discard_label_import
    entities entity entity_split entity_merge entity_confirm entity_override entity_conflicts entity_edits entity_undo
    entity_history merge_rules lookup downloads download report
    publishing run_preview run_publish run_roll_back schedule schedule_start
    api:get_publishing api:set_publishing api:get_preview api:list_preview_changes api:refresh_preview api:publish_run
    api:roll_back api:get_schedule api:set_schedule api:list_scheduled_runs api:start_scheduled_run
    api:get_scheduled_run
    erasures erasure erasure_preview erasure_start
    api:preview_erasure api:start_erasure api:list_erasures api:get_erasure
    api:delete_project api:list_datasets api:upload_dataset api:get_dataset api:accept_dataset
    api:list_runs api:start_run api:get_run api:cancel_run api:list_pairs api:get_pair
    api:get_merge_rules api:set_merge_rules hard_rules hard_rule_action rule_conflicts
    api:get_rules api:set_rules api:start_rule_preview api:get_rule_preview api:list_rule_conflicts
    screening screening_settings hit_decision api:get_screening api:set_screening api:list_hits api:decide_hits
    api:list_labels api:add_labels api:undo_labels api:list_entities api:get_entity api:list_entity_records api:look_up
    api:list_download_kinds api:start_download api:get_download api:get_download_file api:list_changes
"""
# The reference page has the same path.
SHADOWED = {"api:api-root"}

TEAM = {"annotator", "adjudicator", "admin"}
ACCOUNTS = TEAM | {"outsider", "site admin"}
ALLOWED = {
    route: roles
    for routes, roles in [
        (ANYONE, ACCOUNTS | {"anonymous"}),
        (SIGNED_IN, ACCOUNTS),
        (CREATORS, {"admin", "outsider", "site admin"}),
        (OWNER, {"admin"}),
        (SITE_ADMIN, {"site admin"}),
        (VOTER, {"annotator"}),
        (MEMBERS, TEAM),
        (ADJUDICATORS, {"adjudicator", "admin"}),
        (ADMINS, {"admin"}),
    ]
    for route in routes.split()
}
