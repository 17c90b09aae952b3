import pytest
from django.urls import reverse

from annotations.forms.name_settings import WeightsForm
from annotations.models import MatchConfiguration
from annotations.services.studio import configurations
from linkage.engine.names.config import MatchConfig

DEFAULT_VALUES = WeightsForm.get_setting_values(MatchConfig())
NAMES = {"name1": "Maria Lopez", "name2": "Wen Zhang"}


@pytest.fixture
def edited_configuration(post_form):
    configuration = post_form("studio_copy_configuration").context["configuration"]
    texts = {"aliases": 'Big Blue, IBM\n\n"Smith, Inc", 0033', "stop_words": "no\n the \n"}
    post_form(
        "studio_configuration",
        configuration.pk,
        name="Firms",
        **DEFAULT_VALUES | texts | {"threshold": 0.437, "order": 0.2},
    )
    configuration.refresh_from_db()
    return configuration


def test_edit_saves_all_settings(edited_configuration):
    config = edited_configuration.config
    assert config.aliases == [["Big Blue", "IBM"], ["Smith, Inc", "0033"]]
    assert (config.stop_words, config.weights.order) == (["no", "the"], 0.2)


def test_configuration_survives_export_round_trip(client, post_form, edited_configuration):
    exported = client.get(reverse("studio_export_configuration", args=[edited_configuration.pk])).getvalue().decode()
    page = post_form("studio_configurations", file=exported)
    imported = page.context["configuration"]
    post_form("studio_configuration", imported.pk, **page.context["form"].initial)
    imported.refresh_from_db()
    assert imported != edited_configuration and imported.config == edited_configuration.config


def test_invalid_alias_group_is_not_saved(post_form, user):
    configuration = configurations.create_match_configuration(user, "Mine", MatchConfig())
    page = post_form("studio_configuration", configuration.pk, name="New", aliases="a, b\nc", **DEFAULT_VALUES)
    assert "Line 2 has one phrase" in page.text
    assert MatchConfiguration.objects.get().name == "Mine"


def test_import_rejects_unknown_key(post_form):
    assert "treshold" in post_form("studio_configurations", file="treshold: 0.4").text
    assert not MatchConfiguration.objects.exists()


def test_compare_uses_slider_values(post_form):
    assert not post_form("studio_compare", **NAMES).context["explanation"].match
    assert post_form("studio_compare", threshold=0, **NAMES).context["explanation"].match


def test_selecting_configuration_resets_sliders(post_form, user):
    strict = configurations.create_match_configuration(user, "Strict", MatchConfig(threshold=0.99))
    page = post_form("studio_compare", threshold=0, configuration=strict.pk, loaded="", **NAMES)
    assert page.context["form"].cleaned_data["threshold"] == 0.99


def test_slider_values_are_saved_as_configuration(post_form):
    assert post_form("studio_keep_settings", threshold=0.3).context["configuration"].config.threshold == 0.3


@pytest.fixture
def submit_edit(client, user):
    configuration = configurations.create_match_configuration(user, "Mine", MatchConfig())
    values = DEFAULT_VALUES | {"name": "Mine", "threshold": 0.7}
    return lambda action: client.post(configuration.get_absolute_url(), values | {"action": action}, follow=True)


def test_export_includes_edits(submit_edit):
    assert b"threshold: 0.7" in submit_edit("export").getvalue()


def test_trying_configuration_includes_edits(submit_edit):
    assert submit_edit("compare").context["form"].cleaned_data["threshold"] == 0.7


def test_edits_go_to_the_copy_only(submit_edit):
    submit_edit("copy")
    assert [stored.config.threshold for stored in MatchConfiguration.objects.order_by("pk")] == [0.5, 0.7]
