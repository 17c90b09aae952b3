import re
import stat
from pathlib import Path

from django.conf import settings
from django.test import Client

from tailor_web.data_directory import get_or_create_secret_key
from tests.support.factories import PASSWORD, make_user


def test_a_form_without_its_csrf_token_is_rejected_with_an_explanation(db):
    make_user("admin")
    response = Client(enforce_csrf_checks=True).post("/sign-in/", {"username": "admin", "password": PASSWORD})
    assert response.status_code == 403
    assert "That form has expired" in response.text


def test_pages_allow_only_their_own_scripts_and_styles(db, client):
    client.force_login(make_user())
    response = client.get("/no-such-page/")
    policy = response["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_pages_are_not_cached(db, client):
    client.force_login(make_user())
    assert client.get("/no-such-page/")["Cache-Control"] == "no-store"


def test_no_template_has_code_that_the_policy_would_block():
    blocked = re.compile(r"""\s(style|on[a-z]+|hx-on[\w:-]*)=["']|<style|<script(?![^>]*(src=|application/json))""")
    templates = list(Path(settings.ASSETS_DIR, "templates").rglob("*.html"))
    assert templates
    assert [path.name for path in templates if blocked.search(path.read_text())] == []


def test_secret_key_is_persistent(tmp_path):
    assert get_or_create_secret_key(tmp_path) == get_or_create_secret_key(tmp_path)


def test_secret_key_is_unique_per_installation(tmp_path):
    assert get_or_create_secret_key(tmp_path / "first") != get_or_create_secret_key(tmp_path / "second")


def test_secret_key_is_readable_only_by_its_owner(tmp_path):
    get_or_create_secret_key(directory := tmp_path / "data")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.iterdir())] == [0o700, 0o600]
