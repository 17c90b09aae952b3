from django.urls import include, path

urlpatterns = [
    path("", include("linkage.urls.projects")),
    path("", include("linkage.urls.runs")),
    path("", include("linkage.urls.jobs")),
    path("", include("linkage.urls.members")),
    path("", include("linkage.urls.databases")),
]
