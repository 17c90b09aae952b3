from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from linkage.views.access import get_authorized_project
from linkage.views.responses import get_page


def show_activity(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    entries = project.activities.select_related("user").order_by("-id")
    # PostgreSQL rejects NUL in text values.
    query = request.GET.get("q", "").replace("\0", "")[:200]
    for word in query.split():
        entries = entries.filter(
            Q(user__username__icontains=word) | Q(action__icontains=word) | Q(detail__icontains=word)
        )
    page = get_page(request, entries, 50)
    return render(request, "members/activity.html", {"project": project, "page": page, "query": query})
