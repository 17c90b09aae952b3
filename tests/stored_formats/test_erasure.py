import pytest

from linkage.models import Project
from linkage.services.datasets import records
from linkage.services.runs.lifecycle import start_retraining
from tests.annotations.erasure.helpers import erase_records
from tests.stored_formats import observations
from tests.support.stored_text import find_stored_text


@pytest.mark.parametrize("stored_project", ["archive"], indirect=True)
@pytest.mark.django_db
def test_labelled_record_is_erased_from_the_files_of_an_earlier_release(stored_project):
    project = Project.objects.get(pk=stored_project.id)
    dataset, pair = project.current_run.datasets[-1], project.queued_pairs.filter(match=True).first()
    record = records.load_records_by_id(dataset, [pair.key_b])[pair.key_b]
    text = records.scan_records(dataset).filter(row=record.row).select("text").collect().item()
    assert find_stored_text(text, record.label_hash)
    erase_records(project, record.key, side=dataset.side)
    assert find_stored_text(text, record.label_hash) == set()
    assert observations.read_download(stored_project.client, project.pk, "pairs")
    assert start_retraining(project).finished_at
