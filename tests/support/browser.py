"""Fixtures that drive Chromium."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = 30_000


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def console_errors():
    """Whatever any page wrote to its console. Any left here fails the test, so one that expects some clears it."""
    errors = []
    yield errors
    assert errors == []


@pytest.fixture
def new_page(browser, console_errors):
    """Open a page with its own cookies, as another person's browser would."""
    contexts = []

    def open_page(base_url, **options):
        context = browser.new_context(base_url=base_url, **options)
        context.set_default_timeout(TIMEOUT_MS)
        contexts.append(context)
        page = context.new_page()
        page.on("console", lambda message: console_errors.append(message.text))
        page.on("pageerror", lambda error: console_errors.append(str(error)))
        return page

    yield open_page
    for context in contexts:
        context.close()


def sign_in(page, username, password):
    page.goto("/sign-in/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("/")


def assert_accessible(page):
    # axe's preloading asks for the stylesheet's imports at the wrong address.
    results = Axe().run(page, options={"reporter": "no-passes", "preload": False})
    assert results.violations_count == 0, f"{page.url}\n{results.generate_report()}"


def wait_until_answerable(page):
    """The review and adjudication pages ignore an answer in the first moments of a pair."""
    page.locator("#workspace[data-ready]").wait_for()
