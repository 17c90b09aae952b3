from django.urls import include, path

from annotations.views import publishing, schedule

within_project = [
    path("publishing/", publishing.manage_publishing, name="publishing"),
    path("runs/<run:run_id>/preview/", publishing.show_preview, name="run_preview"),
    path("runs/<run:run_id>/publish/", publishing.submit_publication, name="run_publish"),
    path("runs/<run:run_id>/roll-back/", publishing.submit_rollback, name="run_roll_back"),
    path("schedule/", schedule.manage_schedule, name="schedule"),
    path("schedule/start/", schedule.submit_scheduled_run, name="schedule_start"),
]
urlpatterns = [path("projects/<int:project_id>/", include(within_project))]
