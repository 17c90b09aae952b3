import re
from html.parser import HTMLParser

from django.core.files.base import ContentFile
from django.urls import reverse

from tests.privacy.routes import ALLOWED
from tests.privacy.walking import RouteClient, list_routes
from tests.support.populated_project import make_markup

SOURCES = """
    project file header cell earlier draft truth configuration experiment run guideline note reason labels gold override
    connection query target held hold
    pattern invitation token name settings stop gold_file list batch typed upload
"""
# Search and form input is echoed on the page, and a rejected file is named in the message.
FIELDS = "q name name1 name2 text note c0 show username column value confirmation aliases"
MARKUP_INPUT = dict.fromkeys(FIELDS.split(), make_markup("typed"))


class PageParser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.has_injection, self.text, self.method, self.input_methods = False, "", "GET", set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes_by_name = dict(attributes)
        self.has_injection |= any("x-markup" in name for name in (tag, *attributes_by_name))
        if tag == "form":
            self.method = attributes_by_name.get("method", "get").upper()
        if attributes_by_name.get("name") in MARKUP_INPUT:
            self.input_methods.add(self.method)
        self.text += "".join(value for name, value in attributes if name == "value" and value)

    def handle_data(self, data):
        self.text += data


def test_markup_is_text_on_every_page(scenario):
    route_clients = {
        "admin": RouteClient(scenario, scenario.admin),
        "annotator": RouteClient(scenario, scenario.annotator),
    }
    routes_by_name, pages = {route.name: route for route in list_routes()}, {}
    for name, route in routes_by_name.items():
        for role in ALLOWED[name] & route_clients.keys() if not name.startswith(("api:", "health")) else ():
            pages[name, role] = route_clients[role].request(route)
            if pages[name, role].status_code == 200 and not pages[name, role].streaming:
                # Each of the page's own forms that has a field to type in.
                for method in PageParser(pages[name, role].body).input_methods:
                    pages[name, role, method] = route_clients[role].request(route, method, MARKUP_INPUT)
    admin = route_clients["admin"]
    pages["draft"] = admin.request(routes_by_name["dataset"], dataset_id=scenario.draft.pk)
    for name in "dataset_upload", "truth", "import_labels", "studio_evaluate", "studio_search", "project_import_upload":
        path = reverse(name, kwargs={item: scenario.arguments[item] for item in routes_by_name[name].parameters})
        data = {
            "file": ContentFile(f"{make_markup('upload')}\n1,2\n".encode(), make_markup("upload")),
            "entity_type": "PERSON",
        }
        pages[name, "refused"] = response = admin.client.post(path, data, follow=True)
        response.body = response.text

    assert [page_key for page_key, response in pages.items() if response.status_code >= 500] == []
    parsed = {
        page_key: PageParser(item.body) for page_key, item in pages.items() if "html" in item.get("Content-Type", "")
    }
    assert [page_key for page_key, page in parsed.items() if page.has_injection] == []
    displayed_sources = re.findall(r"<x-markup x-markup=(\w+) >", "".join(page.text for page in parsed.values()))
    assert set(displayed_sources) == set(SOURCES.split())
    # A file is saved rather than shown, whatever it holds.
    assert all(item["Content-Disposition"].startswith("attachment") for item in pages.values() if item.streaming)
