from urllib.parse import urlencode

import polars as pl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import QueryDict
from django.urls import reverse

from linkage.engine import registry
from linkage.engine.comparing.comparator import Comparator
from linkage.engine.config import Config
from linkage.engine.deciding.cut import Cut
from linkage.engine.deciding.model import Model
from linkage.engine.io.yaml_settings import load_yaml
from linkage.forms.controls import SettingsForm
from linkage.services.datasets import uploads
from linkage.services.runs import configurations
from tests.support.factories import get_admin, make_csv_file, make_project, run_project


@pytest.fixture
def project(db, client):
    project = make_project(run=False, records=60)
    client.force_login(get_admin(project))
    return project


def serialize_control(control):
    """Return the form data that a browser would post for `control`."""
    if control.kind not in ("group", "list"):
        return {control.name: str(control.value).lower() if control.kind == "checkbox" else control.value}
    data = {control.name: ["", *map(str, range(len(control.children)))]}
    if control.saved_name:
        data[f"{control.name}.saved_name"] = control.saved_name
    if control.choices:
        data[f"{control.name}.method"] = control.value
    return data | {name: value for child in control.children for name, value in serialize_control(child).items()}


def submit_form(client, page, **changes):
    return client.post(page.request["PATH_INFO"], serialize_control(page.context["form"].root) | changes, follow=True)


@pytest.mark.parametrize("name", ["configure", "configure_searching", "configure_deciding"])
def test_saving_an_unedited_layer_retains_the_inferred_config(project, client, name):
    page = client.get(reverse(name, args=[project.pk]))
    expected = configurations.get_effective_config(project)
    assert "Saved." in submit_form(client, page, save="").text
    project.refresh_from_db()
    assert configurations.get_effective_config(project) == expected


@pytest.mark.parametrize(("path", "base_class"), [("model", Model), ("cut", Cut), ("fields.0.comparator", Comparator)])
def test_form_of_every_method_posts_its_defaults(project, client, path, base_class):
    config = configurations.get_effective_config(project) | {"fields": [{"name": "city"}]}
    for name, method in registry.get_registered_methods(base_class).items():
        selection = QueryDict(urlencode({"fields": 0, "fields.0.name": "city", path: "", f"{path}.method": name}))
        form = SettingsForm(Config, config, selection, [path.partition(".")[0]])
        saved = SettingsForm(
            Config, config, QueryDict(urlencode(serialize_control(form.root), True)), form.editable
        ).validate()
        assert (saved.fields[0].comparator if base_class is Comparator else getattr(saved, path)) == method()


def test_invalid_setting_is_rejected_with_an_error_at_its_control(project, client):
    page = submit_form(
        client, client.get(reverse("configure", args=[project.pk])), save="", **{"fields.1.levels": "0.5\n0.1"}
    )
    assert page.context["form"].errors == {"fields.1.levels": "Levels must rise, but are [0.5, 0.1]"}
    assert "Levels must rise" in page.text
    project.refresh_from_db()
    assert project.config == {}


def test_run_over_the_pair_budget_is_rejected_with_the_rule_name(project, client):
    url = reverse("configure_searching", args=[project.pk])
    rule = {"searching.0.method": "hashing", "searching.0.key": 0, "searching.0.key.0.field": "city"}
    page = client.post(url, rule | {"searching": 0, "pair_budget": 1, "save": ""}, follow=True)
    assert page.context["preview"]["rules"][0]["largest_blocks"]
    assert "Rule 1, same city" in client.post(reverse("runs", args=[project.pk])).text
    assert not project.runs.exists()


def test_configuration_round_trips_through_yaml(project, client):
    url = reverse("configurations", args=[project.pk])
    client.get(reverse("configure", args=[project.pk]))
    client.post(url, {"name": "Mine"})
    exported = client.get(reverse("configuration_yaml", args=[project.pk, project.configurations.get().pk])).getvalue()
    client.post(url, {"import": "", "file": SimpleUploadedFile("Mine.yaml", exported)})
    first, second = project.configurations.all()
    assert first.config["fields"]
    assert (second.name, second.config) == ("Mine (2)", first.config)


@pytest.mark.parametrize("id_columns", [["ref", "code"], ["ref", None]])
def test_exported_yaml_has_the_id_column_of_each_source(db, client, id_columns):
    project = make_project("link", data=False)
    client.force_login(get_admin(project))
    frames = [pl.DataFrame({id_column or "town": ["x", "y"], "name": ["Ann", "Bo"]}) for id_column in id_columns]
    for side, frame, id_column in zip("ab", frames, id_columns, strict=True):
        uploads.add_dataset(project, side, make_csv_file(frame), None, id_column or "")
    exported = client.get(reverse("configure_yaml", args=[project.pk])).getvalue()
    assert load_yaml(exported, Config, "config.yaml").get_id_columns(2) == id_columns


def test_import_of_an_unknown_setting_is_rejected(project, client):
    url = reverse("configurations", args=[project.pk])
    response = client.post(url, {"import": "", "file": SimpleUploadedFile("x.yaml", b"sead: 1")}, follow=True)
    assert "sead: there is no such setting" in response.text


def submit_saved_configuration(client, project, action):
    saved = configurations.save_configuration(project, get_admin(project), "Seven", {"seed": 7})
    response = client.post(reverse("configuration", args=[project.pk, saved.pk]), {action: ""}, follow=True)
    assert response.status_code == 200


def test_saved_configuration_becomes_the_project_config(project, client):
    submit_saved_configuration(client, project, "use")
    project.refresh_from_db()
    assert project.config == {"seed": 7}


def test_saved_configuration_is_copied(project, client):
    submit_saved_configuration(client, project, "copy")
    assert list(project.configurations.values_list("name", "config__seed")) == [("Seven", 7), ("Seven (2)", 7)]


def test_saved_configuration_is_deleted(project, client):
    submit_saved_configuration(client, project, "delete")
    assert not project.configurations.exists()


LINKED_FIELDS = [
    {"name": "first_name", "swap_with": "last_name"},
    {"name": "last_name"},
    {"name": "street"},
    {"name": "city", "depends_on": ["street"]},
]
RULES = [
    {"method": "hashing", "key": ["last_name", {"field": "city", "part": "prefix"}]},
    {"method": "sorted_neighbourhood", "keys": [["last_name"]]},
    {"method": "nearest", "fields": ["first_name", "last_name"]},
]


@pytest.fixture
def fields_page(project, client):
    configurations.set_project_config(project, None, {"fields": LINKED_FIELDS, "searching": RULES})
    return client.get(reverse("configure", args=[project.pk]))


def load_config(project):
    project.refresh_from_db()
    return Config.model_validate(project.config)


def test_renaming_a_field_renames_every_reference(project, client, fields_page):
    submit_form(client, fields_page, save="", **{"fields.1.name": "family", "fields.2.name": "road"})
    config = load_config(project)
    assert (config.fields[0].swap_with, config.fields[3].depends_on) == ("family", ["road"])
    assert ["family" in rule.title for rule in config.searching] == [True] * len(RULES)
    assert run_project(project).finished_at


def test_rename_survives_removal_of_a_preceding_field(project, client, fields_page):
    page = submit_form(client, fields_page, drop="fields.2", **{"fields.3.name": "town"})
    submit_form(client, page, save="")
    assert load_config(project).searching[0].key[1].field == "town"


def test_removing_a_field_drops_dependencies_on_it(project, client, fields_page):
    submit_form(client, submit_form(client, fields_page, drop="fields.2"), save="")
    assert [(field.name, field.depends_on) for field in load_config(project).fields[2:]] == [("city", [])]


def test_removing_a_field_that_a_rule_uses_is_rejected(project, client, fields_page):
    page = submit_form(client, submit_form(client, fields_page, drop="fields.3"), save="")
    assert "“city” cannot be removed, because searching rule 1" in page.text
    assert len(load_config(project).fields) == len(LINKED_FIELDS)


def test_resetting_fields_keeps_rules_on_inferred_fields(project, client, fields_page):
    submit_form(client, fields_page, automatic="")
    config = load_config(project)
    assert (config.fields, len(config.searching)) == ([], len(RULES))
    assert run_project(project).finished_at


def test_resetting_a_field_that_a_rule_uses_is_rejected(project, client, fields_page):
    submit_form(client, fields_page, save="", **{"fields.1.name": "family"})
    page = client.post(reverse("configure", args=[project.pk]), {"automatic": ""}, follow=True)
    assert "“family” cannot be removed, because searching rule 1" in page.text
    assert run_project(project).finished_at
