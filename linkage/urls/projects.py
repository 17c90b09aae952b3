from django.urls import include, path

from linkage.views import configurations, configure, data, datasets, generator, projects, sources, truth

project_patterns = [
    path("", projects.show_project, name="project"),
    path("settings/", projects.edit_project_settings, name="project_settings"),
    path("settings/delete/", projects.remove_project, name="project_delete"),
    path("data/", data.show_data, name="data"),
    path("data/upload/<str:side>/", datasets.submit_upload, name="dataset_upload"),
    path("data/tables/<str:side>/", sources.save_source, name="source"),
    path("data/fields/", data.save_fields, name="fields"),
    path("data/<int:dataset_id>/", datasets.show_dataset, name="dataset"),
    path("data/<int:dataset_id>/accept/", datasets.submit_draft, name="dataset_accept"),
    path("data/<int:dataset_id>/discard/", datasets.remove_draft, name="dataset_discard"),
    path("data/<int:dataset_id>/original/", datasets.download_original, name="dataset_original"),
    path("data/truth/", truth.upload_ground_truth, name="truth"),
    path("data/truth/download/", truth.download_ground_truth, name="truth_download"),
    path("data/truth/remove/", truth.remove_ground_truth, name="truth_remove"),
    path("configure/", configure.edit_layer, {"name": "comparing"}, name="configure"),
    path("configure/searching/", configure.edit_layer, {"name": "searching"}, name="configure_searching"),
    path("configure/deciding/", configure.edit_layer, {"name": "deciding"}, name="configure_deciding"),
    path("configure/yaml/", configurations.export_project_configuration, name="configure_yaml"),
    path("configure/saved/", configurations.manage_configurations, name="configurations"),
    path("configure/saved/<int:configuration_id>/", configurations.manage_configuration, name="configuration"),
    path(
        "configure/saved/<int:configuration_id>/yaml/",
        configurations.export_saved_configuration,
        name="configuration_yaml",
    ),
]

urlpatterns = [
    path("", projects.show_home, name="home"),
    path("projects/new/", projects.add_project, name="new_project"),
    path("projects/generate/", generator.generate_project, name="generate"),
    path("projects/<int:project_id>/", include(project_patterns)),
]
