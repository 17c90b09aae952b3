import pytest
from django.urls import reverse

from linkage.models import Project, Role
from linkage.services.runs import ground_truth
from tests.support.factories import (
    add_member,
    generate_people,
    get_admin,
    make_project,
    make_user,
)


@pytest.fixture
def empty_project(db, client):
    project = make_project(data=False)
    client.force_login(get_admin(project))
    return project


def test_adjudicator_cannot_open_the_data_page(empty_project, client):
    client.force_login(add_member(empty_project, Role.ADJUDICATOR))
    assert client.get(reverse("data", args=[empty_project.pk])).status_code == 403


def test_creating_a_project_requires_permission(db, client):
    client.force_login(make_user())
    assert client.get(reverse("new_project")).status_code == 403


def test_project_is_hidden_from_non_members(empty_project, client):
    client.force_login(make_user())
    assert client.get(reverse("data", args=[empty_project.pk])).status_code == 404
    assert empty_project.name not in client.get("/").text


@pytest.mark.parametrize("route", ["project", "configure", "runs", "experiments"])
def test_page_without_data_links_to_the_upload(empty_project, client, route):
    assert "Upload data" in client.get(reverse(route, args=[empty_project.pk])).text


def test_run_without_data_is_rejected(empty_project, client):
    assert "Upload the data first" in client.post(reverse("runs", args=[empty_project.pk]), follow=True).text


def test_overview_asks_for_the_missing_source(db, client):
    project = make_project("link", data=[generate_people().a], run=False)
    client.force_login(get_admin(project))
    assert "Upload the other table" in client.get(project.get_absolute_url()).text


def test_deletion_requires_the_project_name(empty_project, client):
    url = reverse("project_delete", args=[empty_project.pk])
    assert "nothing was deleted" in client.post(url, {"confirmation": "yes"}).text
    client.post(url, {"confirmation": empty_project.name})
    assert not Project.objects.exists()


def test_invalid_generator_setting_is_rejected(empty_project, client):
    assert "greater than or equal to 2" in client.post(reverse("generate"), {"records": 1}).text


def test_sample_project_includes_its_ground_truth(empty_project, client):
    client.post(reverse("generate"), {"records": 50, "tables": 2})
    project = Project.objects.latest("pk")
    assert sum(dataset.record_count for dataset in project.get_current_datasets()) == 50
    assert len(ground_truth.scan_ground_truth(project.truth).collect()) == 15
