import polars as pl
import pytest
from django.test import Client
from django.urls import reverse

from tests.annotations.helpers import add_to_queue, configure_review
from tests.support.factories import get_admin, make_project
from tests.support.watchlists import generate_watchlist

pytestmark = pytest.mark.sqlite


def test_pair_and_review_pages_mark_the_alias_that_matched(db):
    customers, watchlist = generate_watchlist()
    watchlist = watchlist.with_columns(pl.col("aliases") + "; <b>Bo</b>")
    project = make_project("link", [customers, watchlist], review=False)
    configure_review(project, combine_pairs=False)
    project.queued_pairs.all().delete()
    add_to_queue(project, ("c0", "w0"))
    client = Client()
    client.force_login(get_admin(project))
    pair_url = reverse("pair", args=[project.pk, project.current_run.url_segment], query={"a": "c0", "b": "w0"})
    for url in (pair_url, f"/projects/{project.pk}/review/"):
        html = client.get(url, follow=True).content.decode()
        assert html.count(f'<strong class="matched">{customers["name"][0]}</strong>') == 2, url
        assert "&lt;b&gt;Bo" in html and "<b>Bo" not in html
