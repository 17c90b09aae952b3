from django.contrib.auth.models import User
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, sign_in
from tests.support.databases import PASSWORD as DATABASE_PASSWORD
from tests.support.databases import USERNAME
from tests.support.factories import PASSWORD, generate_people, get_admin, make_project, run_project


def test_admin_connects_reads_and_writes_back(server, new_page, postgresql):
    people = generate_people(records=60).a
    postgresql.insert_frame("people", people)
    project = make_project(data=False)
    admin = get_admin(project)
    User.objects.filter(pk=admin.pk).update(is_superuser=True)
    page = new_page(server.url)
    sign_in(page, admin.username, PASSWORD)

    page.get_by_role("link", name="Connections").click()
    page.get_by_role("link", name="New connection").click()
    values = {"Name": "Warehouse", "Host": "127.0.0.1", "Port": str(postgresql.server.port)}
    values |= {"Database": postgresql.name, "Account": USERNAME, "Password": DATABASE_PASSWORD}
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_label("People (project").check()
    page.get_by_label("may also write").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("certificate")
    expect(page.get_by_label("Password")).to_be_empty()
    assert_accessible(page)
    page.get_by_label("Encryption").select_option("require")
    page.get_by_label("Password").fill(DATABASE_PASSWORD)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("cell", name="Read and write")).to_be_visible()

    page.goto(f"/projects/{project.pk}/data/")
    page.get_by_role("link", name="From a database").click()
    page.get_by_role("textbox", name="Table or view").fill("peoples")
    page.get_by_role("button", name="Save and read").click()
    expect(page.get_by_role("alert")).to_contain_text("does not exist")
    assert_accessible(page)
    page.get_by_role("textbox", name="Table or view").fill("people")
    page.get_by_role("button", name="Save and read").click()
    expect(page.get_by_text("60 records")).to_be_visible()

    run_project(project)
    page.get_by_role("link", name="Downloads").click()
    page.get_by_role("link", name="Write to a database").click()
    page.get_by_label("Table name").fill("people_with_ids")
    page.get_by_role("button", name="Write the table").click()
    expect(page.get_by_text("60 rows written")).to_be_visible()
    assert_accessible(page)
    assert sorted(postgresql.fetch_rows("SELECT id FROM people_with_ids")) == sorted(people.select("id").rows())
