from django.urls import URLPattern, URLResolver, include, path, register_converter
from django.urls.converters import StringConverter

from linkage.views import configurations, experiments, pairs, runs, thresholds


class RunConverter(StringConverter):
    regex = "[0-9]{1,18}|current"


register_converter(RunConverter, "run")

run_patterns = [
    path("", runs.show_run, name="run"),
    path("pairs/", pairs.list_pairs, name="pairs"),
    path("pairs/pair/", pairs.show_pair, name="pair"),
    path("differences/", pairs.show_differences, name="run_differences"),
    path("thresholds/", thresholds.edit_thresholds, name="run_thresholds"),
    path("model/", runs.show_model, name="run_model"),
    path("yaml/", configurations.export_run_configuration, name="run_yaml"),
    path("adopt/", runs.submit_adoption, name="run_adopt"),
    path("delete/", runs.remove_run, name="run_delete"),
]
project_patterns: list[URLPattern | URLResolver] = [
    path("runs/", runs.manage_runs, name="runs"),
    path("runs/<run:run_id>/", include(run_patterns)),
    path("experiments/", experiments.manage_experiments, name="experiments"),
    path("experiments/<int:experiment_id>/", experiments.show_experiment, name="experiment"),
    path("experiments/<int:experiment_id>/delete/", experiments.remove_experiment, name="experiment_delete"),
]

urlpatterns = [path("projects/<int:project_id>/", include(project_patterns))]
