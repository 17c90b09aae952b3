import pytest
import yaml
from django.core.files.base import ContentFile

from tests.stored_formats.fixtures import EXPECTED, FIXTURE_DIRECTORY
from tests.stored_formats.observations import post_json

pytestmark = pytest.mark.sqlite


def test_exported_configuration_drives_a_run(migrated_client):
    config = yaml.safe_load((FIXTURE_DIRECTORY / "config.yaml").read_bytes())
    run = post_json(migrated_client, f"/api/projects/{EXPECTED['projects']['linkage']['id']}/runs", config=config)
    assert (run["status"], run["error"]) == ("done", "")
    assert [field["name"] for field in run["config"]["fields"]] == [field["name"] for field in config["fields"]]


def test_exported_match_configuration_keeps_its_settings(migrated_client):
    content = (FIXTURE_DIRECTORY / "match_config.yaml").read_bytes()
    location = migrated_client.post("/studio/configure/", {"file": ContentFile(content, "old.yaml")}).url
    exported, expected = yaml.safe_load(migrated_client.get(f"{location}export/").getvalue()), yaml.safe_load(content)
    assert {key: exported[key] for key in expected} == expected
