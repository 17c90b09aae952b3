import polars as pl
import pytest
from django.urls import reverse

from annotations.models import Answer, GoldFile, MatchConfiguration, NameEvaluation, NameList
from annotations.services.labels import queries as labels
from annotations.services.studio import configurations, samples
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.names.config import MatchConfig
from linkage.storage import files as storage
from tests.annotations.helpers import vote_on_next_pair
from tests.annotations.studio.conftest import GOLD, HEADER
from tests.support.documented import read_documented_examples
from tests.support.factories import add_member, make_project, make_user


@pytest.fixture
def gold_file(post_form):
    return post_form("studio_evaluate", file=GOLD).context["gold_file"]


@pytest.fixture
def evaluation(gold_file):
    return gold_file.evaluations.get()


def test_uploaded_gold_file_is_evaluated(evaluation):
    assert evaluation.counts == ConfusionMatrix(tp=2, fp=1, fn=1, tn=1)


def test_evaluation_lists_false_negatives(client, evaluation):
    page = client.get(evaluation.get_absolute_url(), {"errors": "missed"})
    assert [pair["line"] for pair in page.context["page"]] == [5]


def test_unreachable_precision_is_reported(client, evaluation):
    page = client.get(evaluation.get_absolute_url(), {"measure": "precision", "least": 99})
    assert "No threshold reaches it" in page.text


def test_gold_pair_is_explained_by_line(client, evaluation):
    assert "Zhang" in client.get(reverse("studio_explain", args=[evaluation.pk, 5])).text


def test_scores_download_has_predictions(client, evaluation):
    scores = pl.read_csv(client.get(reverse("studio_scores", args=[evaluation.pk])).getvalue())
    assert scores["PREDICTED"].to_list() == ["Y", "Y", "Y", "N", "N"]


def test_invalid_rows_are_listed_by_line(post_form):
    page = post_form("studio_evaluate", file=GOLD + "A,,B,,LOCATION,Y\nA,xx9,B,,PERSON,maybe\n")
    assert [line for line, _ in page.context["gold_file"].result["problems"]] == [7, 8, 8]
    assert "unknown language code" in page.text and not NameEvaluation.objects.exists()


@pytest.fixture
def lenient_evaluation(post_form, user, gold_file):
    lenient = configurations.create_match_configuration(user, "Lenient", MatchConfig(threshold=0))
    return post_form("studio_gold_file", gold_file.pk, configuration=lenient.pk).context["evaluation"]


def test_evaluation_retains_deleted_configuration(lenient_evaluation):
    MatchConfiguration.objects.get().delete()
    lenient_evaluation.refresh_from_db()
    assert lenient_evaluation.config.threshold == 0 and lenient_evaluation.counts.recall == 1


def test_side_by_side_lists_disagreements(client, evaluation, lenient_evaluation):
    page = client.get(reverse("studio_side_by_side"), {"evaluation": [evaluation.pk, lenient_evaluation.pk]})
    assert [pair["line"] for pair in page.context["page"]] == [5, 6]


def test_samples_include_a_name_list(user):
    samples.create_studio_samples(user, records=200)
    assert NameList.objects.get().result["count"] > 100


def test_tuned_configuration_is_flagged_on_its_training_file(post_form, user):
    samples.create_studio_samples(user, records=200)
    gold_file = GoldFile.objects.get()
    tuning = post_form("studio_tune", gold_file=gold_file.pk).context["tuning"]
    assert ConfusionMatrix(**tuning.result["after"]).pairs == gold_file.result["pairs"]
    assert "tuned to this very file" in post_form("studio_gold_file", gold_file.pk, configuration=tuning.tuned.pk).text
    assert "tuned to this very file" not in post_form("studio_gold_file", gold_file.pk).text


@pytest.fixture
def sent_file(post_form, user):
    rows = "Al,eng,Alan,,PERSON,\nBo,,Cy,,PERSON,N\nDi,,Ed,,PERSON,\n"
    gold_file = post_form("studio_evaluate", file=HEADER + rows).context["gold_file"]
    return post_form("studio_send_pairs", gold_file.pk, project=make_project(data=False, admin=user).pk).context[
        "gold_file"
    ]


@pytest.fixture
def reviewed_file(sent_file):
    for annotator in [add_member(sent_file.project) for _ in range(2)]:
        assert "Alan" in vote_on_next_pair(sent_file.project, annotator, Answer.MATCH).values["b"].values()
    return sent_file


def test_project_without_data_offers_review_of_sent_pairs(client, sent_file):
    overview = client.get(sent_file.project.get_absolute_url()).text
    assert "Review pairs" in overview and "Upload data" not in overview


def test_gold_download_includes_annotator_labels(client, reviewed_file):
    content = client.get(reverse("studio_download_gold", args=[reviewed_file.pk])).getvalue().decode("utf-8-sig")
    assert content == HEADER + "Al,eng,Alan,,PERSON,Y\nBo,,Cy,,PERSON,N\n"


def test_annotator_labels_are_collected_as_new_gold_file(post_form, reviewed_file):
    assert post_form("studio_collect_pairs", reviewed_file.pk).context["gold_file"].result["labelled"] == 2


def test_name_pair_labels_are_not_training_labels(reviewed_file):
    assert labels.load_training_labels(reviewed_file.project).is_empty()


def test_sending_pairs_requires_project_admin(post_form, user):
    project = make_project(data=False)
    project.memberships.create(user=user, role="adjudicator")
    gold_file = post_form("studio_evaluate", file=HEADER + "Al,,Alan,,PERSON,\n").context["gold_file"]
    assert "of which you are an admin" in post_form("studio_send_pairs", gold_file.pk, project=project.pk).text
    assert not project.queued_pairs.exists()


def test_other_user_cannot_open_items(client, post_form, user, gold_file, evaluation):
    name_list = post_form("studio_search", file="Al\nBo\n", entity_type="PERSON").context["name_list"]
    items = [gold_file, evaluation, name_list, configurations.create_match_configuration(user, "Mine", MatchConfig())]
    client.force_login(make_user(creates_projects=True))
    assert [client.get(item.get_absolute_url()).status_code for item in items] == [404] * 4
    assert "names.csv" not in client.get(reverse("studio_evaluate")).text


def test_other_user_cannot_select_items_in_forms(client, post_form, user, gold_file):
    configuration = configurations.create_match_configuration(user, "Mine", MatchConfig())
    client.force_login(make_user(creates_projects=True))
    post_form("studio_tune", gold_file=gold_file.pk)
    post_form("studio_copy_configuration", configuration=configuration.pk)
    assert not gold_file.tunings.exists() and MatchConfiguration.objects.count() == 1


def test_studio_requires_permission_to_create_projects(client, db):
    client.force_login(make_user())
    assert client.get(reverse("studio_compare")).status_code == 403


def test_deleting_gold_file_removes_derived_data(post_form):
    gold_file = post_form("studio_evaluate", file=GOLD).context["gold_file"]
    post_form("studio_delete_gold_file", gold_file.pk)
    assert not NameEvaluation.objects.exists() and not list(storage.get_storage_path("studio").iterdir())


def test_documented_gold_file_has_no_errors(post_form):
    post_form("studio_evaluate", file=read_documented_examples("name-studio.md", "csv")[0])
    assert NameEvaluation.objects.get().counts == ConfusionMatrix(tp=1, fp=0, fn=0, tn=1)
