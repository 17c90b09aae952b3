import polars as pl
import pytest
from django.urls import reverse

LIST = "id,Name\n1,Maria Lopez\n2,Henrik Olsen\n3,Amina Diallo\n4,Maria Lopes\n"
QUERIES = "name,expected\nMaria Lopez,MARIA\u00a0LOPEZ\nWen Zhang,Amina Diallo\nXu Wu,\n"


@pytest.fixture
def name_list(post_form):
    return post_form("studio_search", file=LIST, entity_type="PERSON").context["name_list"]


def test_hits_are_ranked_with_their_lines(post_form, name_list):
    hits = post_form("studio_name_list", name_list.pk, name="maria lopez").context["hits"]
    assert [(hit["name"], hit["line"]) for hit in hits] == [("Maria Lopez", 2), ("Maria Lopes", 5)]


def test_search_without_hits_shows_a_notice(post_form, name_list):
    assert "No name scores" in post_form("studio_name_list", name_list.pk, name="Wen Zhang", threshold=0.9).text


@pytest.fixture
def search_file(post_form, name_list):
    return lambda text: post_form(
        "studio_start_batch", name_list.pk, file=text, field="batch-file", **{"batch-limit": 5}
    )


def download_hits(client, page):
    url = reverse("studio_download_batch", args=[page.context["batch"].pk])
    return pl.read_csv(client.get(url).getvalue())


def test_batch_search_computes_metrics_per_query(search_file):
    metrics = [(query["precision"], query["recall"]) for query in search_file(QUERIES).context["page"]]
    assert metrics == [(0.5, 1), (None, 0), (None, None)]


def test_hits_download_has_a_row_per_hit(client, search_file):
    rows = download_hits(client, search_file(QUERIES)).select("QUERY", "RANK").rows()
    assert rows == [("Maria Lopez", 1), ("Maria Lopez", 2), ("Wen Zhang", None), ("Xu Wu", None)]


def test_hits_download_has_every_uploaded_row(client, search_file):
    hits = download_hits(client, search_file("ref,name\nA,Henrik Olsen\nB,Xu Wu\nC,Henrik Olsen\n"))
    assert hits.select("QUERY_LINE", "ref", "NAME").rows() == [
        (2, "A", "Henrik Olsen"),
        (3, "B", None),
        (4, "C", "Henrik Olsen"),
    ]


def test_hits_download_has_other_columns_of_the_list(client, search_file):
    assert download_hits(client, search_file("Amina Diallo\n"))["LIST_id"].to_list() == [3]


def test_uploaded_header_does_not_replace_a_hits_column(client, search_file):
    hits = download_hits(client, search_file("name,score,QUERY_LINE\nHenrik Olsen,high,x\n"))
    assert hits.select("SCORE", "QUERY_score", "QUERY_QUERY_LINE").rows() == [(1, "high", "x")]


def test_search_stored_without_rows_downloads(client, search_file):
    page = search_file("Henrik Olsen\nHenrik Olsen\n")
    batch = page.context["batch"]
    del batch.result["has_rows"]
    batch.save()
    assert download_hits(client, page)["NAME"].to_list() == ["Henrik Olsen"]


def test_batch_search_reads_requested_column(post_form, name_list):
    data = {"batch-limit": 5, "batch-column": "payee"}
    page = post_form("studio_start_batch", name_list.pk, file="id,payee\n1,Henrik Olsen\n", field="batch-file", **data)
    assert [query["name"] for query in page.context["page"]] == ["Henrik Olsen"]
