from django.urls import path

from tailor_web.archives import views

urlpatterns = [
    path("projects/<int:project_id>/settings/export/", views.show_export, name="project_export"),
    path("projects/<int:project_id>/settings/export/archive/", views.download_archive, name="project_archive"),
    path("projects/import/", views.show_import, name="project_import"),
    path("projects/import/upload/", views.upload_archive, name="project_import_upload"),
    path("projects/import/discard/", views.discard_archive, name="project_import_discard"),
]
