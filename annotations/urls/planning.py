from django.urls import include, path

from annotations.views import patterns, stopping

project_patterns = [
    path("when-to-stop/", stopping.show_stopping_estimate, name="when_to_stop"),
    path("patterns/", patterns.list_patterns, name="patterns"),
    path("patterns/pairs/", patterns.show_pattern_pairs, name="pattern_pairs"),
    path("patterns/sample/", patterns.submit_sample_draw, name="draw_pattern_sample"),
    path("patterns/<int:number>/", patterns.show_pattern_group, name="pattern_group"),
    path("patterns/<int:number>/extend/", patterns.submit_sample_extension, name="extend_pattern_sample"),
    path("patterns/<int:number>/decide/", patterns.submit_group_decision, name="decide_pattern_group"),
    path("patterns/<int:number>/undo/", patterns.submit_group_undo, name="undo_pattern_group"),
    path("patterns/<int:number>/discard/", patterns.submit_group_discard, name="discard_pattern_group"),
]

urlpatterns = [path("projects/<int:project_id>/", include(project_patterns))]
