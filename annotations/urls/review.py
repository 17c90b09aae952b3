from django.urls import include, path

from annotations.views import adjudication, calibration, history, review, team

project_patterns = [
    path("review/", review.show_review, name="review"),
    path("review/vote/", review.submit_vote, name="vote"),
    path("review/answer/", review.submit_task_answer, name="answer_task"),
    path("review/search/", review.search_source, name="search_source"),
    path("review/undo/", review.submit_undo, name="undo_vote"),
    path("review/reveal/", review.reveal_masked_row, name="reveal"),
    path("review/release/", review.release_pair, name="release"),
    path("review/candidates/", review.show_alternatives, name="other_candidates"),
    path("review/history/", history.show_vote_history, name="review_history"),
    path("review/history/<int:vote_id>/", history.edit_vote, name="revise_vote"),
    path("review/calibration/", calibration.show_calibration_result, name="calibration_outcome"),
    path("adjudicate/", adjudication.list_disputed_pairs, name="adjudicate"),
    path("adjudicate/<int:pair_id>/", adjudication.rule_on_pair, name="rule"),
    path("adjudicate/pair/", adjudication.open_pair, name="take_up_pair"),
    path("adjudicate/rulings/", adjudication.list_rulings, name="rulings"),
    path("adjudicate/rulings/<int:batch_id>/undo/", adjudication.undo_ruling, name="undo_ruling"),
    path("team/", team.show_team, name="team"),
    path("team/guidelines/", team.edit_guidelines, name="guidelines"),
    path("team/calibration/", calibration.manage_calibration, name="calibration"),
    path("team/calibration/close/", calibration.close_round, name="close_calibration"),
    path("team/known-answers/", calibration.list_control_pairs, name="known_answers"),
    path("team/known-answers/<int:pair_id>/", calibration.toggle_control_pair, name="toggle_known_answer"),
    path("team/columns/", team.edit_column_visibility, name="review_columns"),
    path("team/settings/", team.edit_review_settings, name="review_settings"),
]

urlpatterns = [path("projects/<int:project_id>/", include(project_patterns))]
