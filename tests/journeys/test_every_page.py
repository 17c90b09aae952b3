"""Every page of a project with one of everything passes axe, fits a tablet with long names, and logs no error."""

from itertools import cycle

import pytest

from tests.privacy.conftest import scenario  # noqa: F401
from tests.privacy.walking import RouteClient, list_routes
from tests.support.browser import assert_accessible, sign_in
from tests.support.factories import PASSWORD

TABLET = {"width": 768, "height": 1024}
# Makes every name and value one long word, and returns those that then overflow their card or the page.
FIND_OVERFLOWS_SCRIPT = """() => {
  const names = [...document.querySelectorAll("main bdi, main :is(h1, h3, a, p)[dir=auto]")];
  for (const name of names) name.append("long".repeat(30));
  const isClipped = (node) => node && (getComputedStyle(node).overflowX !== "visible" || isClipped(node.parentElement));
  const right = (element) => element.getBoundingClientRect().right;
  const overflows = (name) => !isClipped(name.parentElement) && right(name) > right(name.closest(".card, main")) + 1;
  return names.filter(overflows).map((name) => name.parentElement.outerHTML.slice(0, 120));
}"""


def find_html_pages(route_client):
    responses = {
        route.name: route_client.request(route) for route in list_routes() if not route.name.startswith("api:")
    }
    return {
        name: response.wsgi_request.get_full_path()
        for name, response in responses.items()
        if response.status_code == 200 and response.body.lstrip().startswith("<!DOCTYPE html>")
    }


@pytest.mark.sqlite
def test_every_page_is_accessible_and_fits_a_tablet(live_server, scenario, new_page):  # noqa: F811
    scenario.admin.is_superuser = True
    scenario.admin.save()
    pages = find_html_pages(RouteClient(scenario, scenario.admin))
    assert {"review", "rule", "pair", "entity", "measure", "report", "studio_evaluation", "accounts"} <= set(pages)
    page = new_page(live_server.url, viewport=TABLET)
    sign_in(page, scenario.admin.username, PASSWORD)
    overflows = []
    # Pages share their colours, so taking the schemes in turn checks both in half the time.
    for path, scheme in zip(pages.values(), cycle(["light", "dark"])):
        page.emulate_media(color_scheme=scheme)
        assert page.goto(path).ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"], path
        assert_accessible(page)
        overflows += [(path, element) for element in page.evaluate(FIND_OVERFLOWS_SCRIPT)]
    assert overflows == []
