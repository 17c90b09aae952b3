from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from tests.support.factories import get_admin, make_project

pytestmark = pytest.mark.django_db


def test_last_line_is_a_token_of_the_account(client):
    project = make_project(data=False)
    call_command("create_token", get_admin(project).username, stdout=(output := StringIO()))
    headers = {"Authorization": f"Bearer {output.getvalue().splitlines()[-1]}"}
    assert client.get(f"/api/projects/{project.pk}", headers=headers).json()["name"] == project.name


@pytest.mark.parametrize("arguments", [["unknown"], ["deactivated"], ["active", "--name", "x" * 81]])
def test_invalid_argument_is_rejected(arguments):
    User.objects.bulk_create([User(username="active"), User(username="deactivated", is_active=False)])
    with pytest.raises(CommandError):
        call_command("create_token", *arguments)
