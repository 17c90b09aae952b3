from contextlib import contextmanager

import pytest
from django.db import transaction

from linkage.models import Project
from linkage.services.datasets import records
from linkage.storage import files as storage
from tests.support.factories import add_member, make_project
from tests.support.fixture_cache import call_cached


@contextmanager
def discard_changes():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    storage.delete_directory("")


@pytest.mark.sqlite
def test_copy_has_the_rows_and_files_of_the_original_without_its_later_changes(db):
    options = {"data": [{"id": ["1", "2"], "name": ["Ann", "Bo"]}], "run": False}
    with discard_changes():
        original = call_cached(make_project, **options)
        add_member(original)
        original.name = "Renamed"
    copy = call_cached(make_project, **options)
    assert (copy.name, copy.memberships.count()) == ("People", 1)
    assert Project.objects.get().created_at == original.created_at
    assert records.scan_raw_cells(copy.datasets.get()).collect().rows() == [("1", "Ann"), ("2", "Bo")]
