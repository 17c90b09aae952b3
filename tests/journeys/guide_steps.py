"""The steps that the guides in docs/guides share."""

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.documented import read_documented_examples
from tests.support.factories import PASSWORD, make_user

ONE_TO_MANY = "Only the second table may hold duplicates"


def create_project(page, name, *choices):
    sign_in(page, make_user(creates_projects=True).username, PASSWORD)
    page.get_by_role("link", name="New project").first.click()
    page.get_by_label("Name").fill(name)
    for choice in choices:
        page.get_by_label(choice).check()
    page.get_by_role("button", name="Create project").click()


def upload_source(page, side, name, table):
    file = {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": table.write_csv().encode()}
    page.wait_for_load_state()
    page.locator(f"#file-{side}").set_input_files(file)
    page.get_by_role("button", name="Use this file").click()
    page.wait_for_url("**/data/")


def upload_sources(page, tables):
    for side, (name, table) in zip("ab", tables.items(), strict=True):
        upload_source(page, side, name, table)


def start_run(page, button_name="Accept and find matches"):
    page.get_by_role("button", name=button_name).click()
    page.wait_for_url("**/runs/*/")
    expect(page.locator(".stats").first).to_be_visible()


def run_python_example(guide_name, tables, directory, monkeypatch):
    """Return the variables that the guide's Python example defines."""
    monkeypatch.chdir(directory)
    for name, table in tables.items():
        table.write_csv(f"{name}.csv")
    (example,), variables = read_documented_examples(f"guides/{guide_name}.md", "python"), {}
    exec(example, variables)
    return variables
