from django.urls import include, path

urlpatterns = [
    path("", include("annotations.urls.results")),
    path("", include("annotations.urls.review")),
    path("", include("annotations.urls.evaluation")),
    path("", include("annotations.urls.planning")),
    path("", include("annotations.urls.publishing")),
    path("", include("annotations.urls.studio")),
    path("", include("annotations.urls.erasure")),
]
