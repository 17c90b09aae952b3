from django.urls import include, path

from linkage.views import connections, database_sources

source_patterns = [
    path("", database_sources.show_database_sources, name="database_sources"),
    path("<str:side>/", database_sources.submit_database_source, name="database_source"),
    path("<str:side>/refresh/", database_sources.submit_refresh, name="database_source_refresh"),
    path("<str:side>/remove/", database_sources.remove_database_source, name="database_source_remove"),
]

urlpatterns = [
    path("connections/", connections.show_connections, name="connections"),
    path("connections/new/", connections.edit_connection, name="new_connection"),
    path("connections/<int:connection_id>/", connections.edit_connection, name="connection"),
    path("connections/<int:connection_id>/delete/", connections.remove_connection, name="connection_delete"),
    path("projects/<int:project_id>/data/databases/", include(source_patterns)),
]
