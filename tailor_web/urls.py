from django.urls import include, path

from tailor_web.health import check_health

urlpatterns = [
    path("health/", check_health, name="health"),
    path("", include("tailor_web.accounts.urls")),
    path("", include("tailor_web.api.urls")),
    path("", include("linkage.urls")),
    path("", include("annotations.urls")),
    path("", include("tailor_web.archives.urls")),
]
