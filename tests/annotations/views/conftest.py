import pytest
from django.urls import reverse


@pytest.fixture
def fetch_page(client):
    """Request a project's page as the given user, and return its text."""

    def request_page(user, project, route, *arguments, post=None, **query):
        client.force_login(user)
        url = reverse(route, args=[project.pk, *arguments])
        response = (
            client.get(url, query)
            if post is None
            else client.post(url, post, headers={"HX-Request": "true"}, follow=True)
        )
        assert response.status_code == 200
        return response.text

    return request_page
