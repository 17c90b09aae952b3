import shutil
from io import StringIO
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.test import Client, override_settings

from linkage.models import Project
from linkage.services.projects import tokens
from tests.stored_formats.fixtures import EXPECTED, FIXTURE_DIRECTORY, use_database_in
from tests.support.factories import make_user


@pytest.fixture(scope="session")
def migrated_directory(tmp_path_factory, django_db_blocker):
    """A backup's members are a data directory: the database, its files and the key."""
    directory = tmp_path_factory.mktemp("migrated")
    with ZipFile(FIXTURE_DIRECTORY / "backup.zip") as backup:
        backup.extractall(directory)
    with use_database_in(directory, django_db_blocker), override_settings(MEDIA_ROOT=directory / "files"):
        call_command("migrate", verbosity=0)
    ContentType.objects.clear_cache()
    return directory


@pytest.fixture
def migrated_admin(migrated_directory, tmp_path, django_db_blocker):
    """The admin of a private copy of the migrated data directory, which is the default database for the test."""
    shutil.copytree(migrated_directory, tmp_path, dirs_exist_ok=True)
    with use_database_in(tmp_path, django_db_blocker):
        yield User.objects.get(username=EXPECTED["admin"])


def create_client(user):
    client = Client(headers={"Authorization": f"Bearer {tokens.issue_token(user, 'Tests')}"})
    client.force_login(user)
    return client


@pytest.fixture
def migrated_client(migrated_admin):
    return create_client(migrated_admin)


@pytest.fixture(params=EXPECTED["projects"])
def project_name(request):
    return request.param


@pytest.fixture(
    params=[
        pytest.param("database", marks=pytest.mark.sqlite),
        pytest.param("archive", marks=[pytest.mark.django_db, pytest.mark.database_dependent]),
    ]
)
def stored_project(request, project_name):
    """A 0.1.0 project in its migrated database, or imported from its archive into the test database."""
    expected = EXPECTED["projects"][project_name]
    if request.param == "database":
        return SimpleNamespace(client=request.getfixturevalue("migrated_client"), id=expected["id"], expected=expected)
    admin, archive = make_user(EXPECTED["admin"]), FIXTURE_DIRECTORY / f"{project_name}.tailor.zip"
    call_command("import_project", archive, admin=admin.username, same_names=True, stdout=StringIO())
    return SimpleNamespace(client=create_client(admin), id=Project.objects.get().pk, expected=expected)
