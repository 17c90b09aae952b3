from django.urls import path

from linkage.views import jobs

urlpatterns = [
    path("jobs/<int:job_id>/", jobs.show_job_progress, name="job"),
    path("jobs/<int:job_id>/cancel/", jobs.submit_job_cancellation, name="job_cancel"),
]
