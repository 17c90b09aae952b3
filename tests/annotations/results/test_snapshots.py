import pytest

from annotations.services.labels.queries import load_effective_labels
from annotations.services.results import entities
from annotations.services.results.entities import get_entity_snapshot, refresh_entity_snapshot
from linkage.models import Project
from linkage.services.entities import reclustering, snapshots
from linkage.services.runs import label_overlay, lifecycle
from linkage.storage import files as storage
from tests.annotations.helpers import add_rulings
from tests.annotations.results.helpers import get_entity_ids, split_off_records

pytestmark = pytest.mark.django_db


def test_get_entity_snapshot_does_not_recluster(project):
    run, snapshot = project.current_run, project.groupings.get()
    assert get_entity_snapshot(run, load_effective_labels(project)) == snapshot
    add_rulings(project, ("p40", "p41", True))
    assert get_entity_snapshot(run, load_effective_labels(project)) is None
    assert project.groupings.get() == snapshot


def test_refresh_stops_after_its_maximum_of_attempts(project, monkeypatch):
    attempts = []
    monkeypatch.setattr(reclustering, "recluster_entities", lambda *args: attempts.append(args))
    add_rulings(project, ("p40", "p41", True))
    assert refresh_entity_snapshot(project).snapshot == project.groupings.get()
    assert len(attempts) == entities.MAX_REFRESH_ATTEMPTS


def test_refresh_with_an_outdated_project_uses_the_newest_run(project):
    outdated_project = Project.objects.select_related("current_run").get()
    newest_run = lifecycle.start_retraining(project)
    assert refresh_entity_snapshot(outdated_project).run == newest_run


def test_expired_snapshots_leave_no_files(project, monkeypatch):
    monkeypatch.setattr(snapshots, "RETAINED_SNAPSHOT_COUNT", 1)
    split_off_records(project, "r1")
    assert (
        len(list(storage.get_storage_path(f"{project.directory}/entities").iterdir())) == project.groupings.count() == 1
    )


def test_label_reclusters_only_the_clusters_that_it_touches(project, monkeypatch):
    add_rulings(project, ("p40", "p41", True))
    refresh_entity_snapshot(project)
    apply_labels, reclustered_pairs = label_overlay.apply_labels, []
    monkeypatch.setattr(
        label_overlay, "apply_labels", lambda run, pairs: reclustered_pairs.append(pairs) or apply_labels(run, pairs)
    )
    add_rulings(project, ("p50", "p51", True))
    entity_ids = get_entity_ids(project)
    assert [pairs.select("left", "right").rows() for pairs in reclustered_pairs] == [[(50, 51)]]
    assert (entity_ids["p40"], entity_ids["p50"]) == (entity_ids["p41"], entity_ids["p51"])
