import polars as pl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from linkage.engine.io.readers.limits import MAX_COLUMNS
from linkage.forms.fields import FieldsForm
from linkage.models import Dataset, Project, Source
from linkage.services.runs import configurations, ground_truth, outputs
from tests.support.factories import (
    add_dataset,
    generate_people,
    get_admin,
    make_project,
    run_project,
)


@pytest.fixture
def empty_project(db, client):
    project = make_project(data=False)
    client.force_login(get_admin(project))
    return project


def upload_file(client, project, content):
    url = reverse("dataset_upload", args=[project.pk, "a"])
    return client.post(url, {"file": SimpleUploadedFile("list.csv", content)}, follow=True)


def get_field_rows(client, project):
    client.force_login(get_admin(project))
    return client.get(reverse("data", args=[project.pk])).context["form"].rows


def submit_fields(client, project, rows, **changes):
    data = {field.html_name: field.value() for row in rows for field in row}
    response = client.post(reverse("fields", args=[project.pk]), data | changes, follow=True)
    project.refresh_from_db()
    return response


def test_preview_uses_the_selected_encoding(empty_project, client):
    assert "Иванов" not in upload_file(client, empty_project, "id;name\n1;Иванов\n2;x\n".encode("cp1251")).text
    url = empty_project.datasets.get().get_absolute_url()
    assert "Иванов" in client.post(url, {"encoding": "cp1251"}, follow=True).text


def test_preview_escapes_markup(empty_project, client):
    assert "&lt;b&gt;x" in upload_file(client, empty_project, b"id;name\n1;Ann\n2;<b>x</b>\n").text


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"id,name\n1,a\n2,b,c\n3,d\n", "line 3")])
def test_unreadable_file_is_rejected_with_the_cause(empty_project, client, content, cause):
    assert cause in upload_file(client, empty_project, content).text
    client.post(reverse("dataset_accept", args=[empty_project.pk, empty_project.datasets.get().pk]))
    assert empty_project.get_current_datasets() == []


def test_saving_unedited_fields_leaves_them_automatic(db, client):
    project = make_project("link", run=False, records=60)
    assert "The fields are saved." in submit_fields(client, project, get_field_rows(client, project)).text
    assert project.config == {}


def test_run_compares_the_corrected_fields(db, client):
    project = make_project("link", run=False, records=60)
    rows = get_field_rows(client, project)
    submit_fields(client, project, rows, **{"field0-compared": False, "field1-type": "code", "run": ""})
    fields = outputs.get_run_config(project.current_run).fields
    assert (fields[0].name, fields[0].type) == (rows[1].field.name, "code")


def test_accepting_the_inferred_fields_gives_the_automatic_result(db, client):
    frame = generate_people(records=300).a.with_columns(name=pl.concat_str("first_name", "last_name", separator=" "))
    accepted, automatic = (make_project(data=[frame.drop("first_name", "last_name")], run=False) for _ in range(2))
    submit_fields(client, accepted, get_field_rows(client, accepted), run="")
    expected = run_project(automatic)
    assert accepted.current_run.config == expected.config
    assert outputs.scan_pairs(accepted.current_run).collect().equals(outputs.scan_pairs(expected).collect())


def test_fields_on_the_same_column_are_labelled_by_their_part(db, client):
    project = make_project(data=[{"name": ["Ada King", "Alan Turing"]}], run=False)
    fields = [{"name": part, "columns": ["name"], "type": part, "part": part} for part in ("given_name", "surname")]
    configurations.set_project_config(project, None, {"fields": fields})
    assert [row.part_label for row in get_field_rows(client, project)] == ["the given name in it", "the surname in it"]


def test_uncompared_column_is_listed_with_its_inferred_type(db, client):
    project = make_project(run=False, records=60)
    configurations.set_project_config(project, None, {"fields": [{"name": "last_name"}]})
    rows = get_field_rows(client, project)
    types = {row.field.name: row["type"].value() for row in rows if not row["compared"].value()}
    assert (types["birth_date"], types["street"]) == ("date", "address")


@pytest.mark.parametrize("next_step", ["none", "change model", "run"])
def test_new_version_lists_the_fields_that_its_run_retains(db, client, next_step):
    project = make_project(records=60)
    add_dataset(project, generate_people(records=60).a.head(58))
    if next_step == "change model":
        configurations.set_project_config(project, None, {"model": {"method": "fellegi_sunter"}})
    if next_step == "run":
        run_project(project)
    client.force_login(get_admin(project))
    page = client.get(reverse("data", args=[project.pk]))
    assert "kept from the current result" in page.text
    assert page.context["job"].result["proposed"]["fields"] == run_project(project).config["fields"]


def test_ground_truth_with_an_unknown_id_is_rejected(empty_project, client):
    add_dataset(empty_project, {"id": ["1", "2"], "name": ["a", "b"]})
    url = reverse("truth", args=[empty_project.pk])
    client.post(url, {"file": SimpleUploadedFile("t.csv", b"id_a,id_b\n2,1\n1,2\n")})
    assert "“9” is not in" in client.post(url, {"file": SimpleUploadedFile("t.csv", b"id_a,id_b\n1,9\n")}).text
    assert ground_truth.scan_ground_truth(empty_project.truth).collect().rows() == [("a", "1", "a", "2")]


def reparse_draft(client, draft, **changes):
    form = client.get(draft.get_absolute_url()).context["form"]
    client.post(draft.get_absolute_url(), {field.name: field.value() or "" for field in form} | changes)
    draft.refresh_from_db()


@pytest.mark.parametrize(("index", "expected"), [(None, ""), (1, "code"), (2, "номер")])
def test_changing_the_encoding_retains_the_selected_id_column(empty_project, client, index, expected):
    upload_file(client, empty_project, "id,code,номер,name\n1,a,x,Ann\n2,b,y,Bo\n".encode("cp1251"))
    draft = empty_project.datasets.get()
    reparse_draft(client, draft, encoding="cp1252")
    reparse_draft(client, draft, id_column=":" + (draft.columns[index] if index else ""))
    reparse_draft(client, draft, encoding="cp1251")
    assert (draft.id_column, draft.problem) == (expected, "")


def test_changing_the_separator_infers_an_unselected_id_column_again(empty_project, client):
    upload_file(client, empty_project, b"id;name\n1;Ann\n2;Bo\n")
    draft = empty_project.datasets.get()
    reparse_draft(client, draft, separator="Comma")
    assert draft.id_column == ""
    reparse_draft(client, draft, separator="Semicolon")
    assert draft.id_column == "id"


def test_unticking_a_field_that_a_rule_uses_is_rejected(db, client):
    project = make_project(run=False, records=60)
    config = {
        "fields": [{"name": "city"}, {"name": "last_name"}],
        "searching": [{"method": "hashing", "key": ["city"]}],
    }
    configurations.set_project_config(project, None, config)
    page = submit_fields(client, project, get_field_rows(client, project), **{"field0-compared": False, "run": ""})
    assert "“city” cannot be removed, because searching rule 1" in page.text
    assert page.context["form"].rows[0]["compared"].value() is False
    assert len(project.config["fields"]) == 2
    assert not project.runs.exists()


def test_columns_can_be_paired_when_inference_pairs_none(db, client):
    project = make_project("link", data=[{"alpha": ["Ann", "Bo", "Cy"]}, {"beta": ["0.5", "0.5", "1.5"]}], run=False)
    rows = get_field_rows(client, project)
    assert [row["compared"].value() for row in rows] == [False, False]
    submit_fields(client, project, rows, **{"field0-compared": True, "field0-columns_b": "+beta", "run": ""})
    assert [field["columns_b"] for field in project.current_run.config["fields"]] == [["beta"]]


def test_columns_of_each_source_can_be_joined_or_alternatives(db, client):
    tables = [{"name": ["Ann Lee", "Bo Ek"], "alias": ["Nan Lee", None]}, {"given": ["Ann"], "family": ["Lee"]}]
    project = make_project("resolve", data=[*tables, {"who": ["Bo Ek"]}], run=False)
    rows = get_field_rows(client, project)
    columns = {"a": ["+name", "|alias", ""], "b": ["", "|given", "+family", "+given"], "c": ["+who"]}
    changes = {f"{row.prefix}-compared": row is rows[0] for row in rows}
    submit_fields(client, project, rows, **changes, **{f"field0-columns_{key}": columns[key] for key in columns})
    (field,) = project.config["fields"]
    assert field["source_columns"] == [["name"], ["given", "family"], ["who"]]
    assert field["alternative_columns"] == ["alias"]


def test_fields_that_leave_out_a_source_are_rejected(db, client):
    project = make_project("resolve", data=[{"name": ["Ann Lee", "Bo Ek"]}] * 3, run=False)
    rows = get_field_rows(client, project)
    page = submit_fields(client, project, rows, **{f"{row.prefix}-columns_c": "" for row in rows})
    assert "Choose a column of c.csv" in page.text
    assert project.config == {}


def test_fields_can_be_saved_after_a_new_version_drops_a_column(db, client):
    project = make_project(run=False, records=60)
    configurations.set_project_config(project, None, {"fields": [{"name": "city"}, {"name": "last_name"}]})
    add_dataset(project, generate_people(records=60).a.drop("city"))
    submit_fields(client, project, get_field_rows(client, project))
    assert [field["name"] for field in project.config["fields"]] == ["last_name"]


@pytest.fixture
def widest_form():
    """Unsaved datasets stand in for uploads, whose column statistics take seconds at this width."""
    columns = [f"column {index}" for index in range(MAX_COLUMNS)]
    datasets = [Dataset(source=Source(key=key), columns=columns) for key in "ab"]
    return FieldsForm(Project(), datasets, {"types": {}})


def test_form_of_the_widest_table_is_within_the_request_limits(db, client, widest_form):
    project = make_project(data=False)
    client.force_login(get_admin(project))
    assert submit_fields(client, project, widest_form.rows).status_code == 200


def test_rows_of_a_wide_table_do_not_repeat_its_columns(widest_form):
    assert str(widest_form.rows[0]["columns_b"]).count("<option") == 3
