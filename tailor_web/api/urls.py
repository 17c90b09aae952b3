from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, path

from tailor_web.api import pages
from tailor_web.api.root import api

api_urls = api.urls
for pattern in api_urls[0]:
    assert isinstance(pattern, URLPattern)
    # The operations ask for a token instead, and the OpenAPI document is no secret.
    login_not_required(pattern.callback)

urlpatterns = [
    path("api/", pages.show_api_reference, name="api_reference"),
    path("api/", api_urls),
    path("tokens/", pages.manage_tokens, name="api_tokens"),
    path("tokens/<int:token_id>/revoke/", pages.revoke_token, name="api_token_revoke"),
]
