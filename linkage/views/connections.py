"""The site admins' pages of database connections."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from linkage.engine.errors import InputError
from linkage.forms.databases import ConnectionForm
from linkage.models import DatabaseConnection
from linkage.services.databases import connections
from linkage.views.access import require_site_admin


def show_connections(request: HttpRequest) -> HttpResponse:
    require_site_admin(request)
    rows = DatabaseConnection.objects.prefetch_related("projects")
    return render(request, "databases/connections.html", {"connections": rows})


@sensitive_post_parameters("username", "password")
def edit_connection(request: HttpRequest, connection_id: int | None = None) -> HttpResponse:
    user = require_site_admin(request)
    connection = None if connection_id is None else get_object_or_404(DatabaseConnection, pk=connection_id)
    form = ConnectionForm(request.POST or None, instance=connection)
    if form.is_valid():
        try:
            connections.save_connection(form.instance, form.get_credentials(), form.cleaned_data["projects"], user)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"“{form.instance}” is saved.")
            return redirect("connections")
    return render(request, "databases/connection.html", {"form": form})


@require_POST
def remove_connection(request: HttpRequest, connection_id: int) -> HttpResponse:
    user = require_site_admin(request)
    connections.delete_connection(get_object_or_404(DatabaseConnection, pk=connection_id), user)
    return redirect("connections")
