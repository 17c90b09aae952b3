import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.support.factories import make_user

HEADER = "NAME1,NAME1_LANG,NAME2,NAME2_LANG,ENTITY_TYPE,MATCH\n"
GOLD = (
    HEADER
    + "Maria Lopez,,Maria Lopez,,PERSON,Y\n"
    + "Henrik Olsen,,Henrik Olsen,,PERSON,Y\n"
    + "Chidi Okoro,,Chidi Okoro,,PERSON,N\n"
    + "Maria Lopez,,Wen Zhang,,PERSON,Y\n"
    + "Henrik Olsen,,Amina Diallo,,PERSON,N\n"
)


@pytest.fixture
def user(db, client):
    user = make_user(creates_projects=True)
    client.force_login(user)
    return user


@pytest.fixture
def post_form(client, user):
    """Posts a form and follows it. `file` is a file's text."""

    def send(route, *arguments, file=None, field="file", **data):
        files = {} if file is None else {field: SimpleUploadedFile("names.csv", file.encode())}
        response = client.post(reverse(route, args=arguments), data | files, follow=True)
        assert response.status_code == 200
        return response

    return send
