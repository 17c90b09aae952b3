from django.urls import include, path

from annotations.views import erasure

within_project = [
    path("", erasure.show_erasures, name="erasures"),
    path("preview/", erasure.show_preview, name="erasure_preview"),
    path("start/", erasure.submit_erasure, name="erasure_start"),
    path("<int:erasure_id>/", erasure.show_erasure, name="erasure"),
]
urlpatterns = [path("projects/<int:project_id>/erasures/", include(within_project))]
