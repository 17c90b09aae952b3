"""Random sequences of edits, overrides, uploads, runs and archive round trips, compared with `ReferenceModel`."""

from io import StringIO
from itertools import count

import polars as pl
from django.core.management import call_command
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from linkage.models import Project
from tests.annotations.results.helpers import (
    build_table,
    get_entity_ids,
    get_record_index,
    merge_by_record_ids,
    override_value,
    split_off_records,
    undo_edit,
)
from tests.annotations.results.reference_model import ReferenceModel
from tests.support.factories import add_dataset, get_admin, make_project, run_project
from tests.tailor_web.archives.helpers import export_archive

RECORD_IDS = list("abcdef")
# The edited records agree with no other. The duplicates among the rest give the model something to fit.
OTHER_RECORDS = [(f"x{index}", f"name {index // 2}", f"city {index // 2}") for index in range(24)]
CONFIG = {
    "fields": [{"name": name, "comparator": {"method": "exact"}} for name in ("name", "city")],
    "searching": [{"method": "hashing", "key": [{"field": "name"}]}],
    "model": {"method": "fellegi_sunter"},
}
choices = st.integers(0, 59)
numbers = count()


def choose(items, choice):
    return items[choice % len(items)]


class EditSequences(RuleBasedStateMachine):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.model = ReferenceModel({record_id: f"{record_id}0" for record_id in RECORD_IDS})
        self.project = make_project(data=[self.build_upload()], **CONFIG)

    def build_upload(self):
        rows = [(record_id, f"only {record_id}", city) for record_id, city in self.model.values.items()]
        return pl.DataFrame(rows + OTHER_RECORDS, ["id", "name", "city"], orient="row")

    def upload(self, values):
        self.model.values = dict(reversed(values.items()))
        add_dataset(self.project, self.build_upload())
        run_project(self.project, **CONFIG)

    @initialize(first=choices, second=choices)
    def start_with_edits(self, first, second):
        self.type_value(first)
        self.merge(first, second)
        self.merge(second, first)

    @rule(first=choices, second=choices)
    def merge(self, first, second):
        entities = self.model.get_entities()
        entity = entities.pop(first % len(entities))
        if entities:
            other_entity = choose(entities, second)
            merge_by_record_ids(self.project, entity[0], other_entity[0])
            self.model.merge(entity + other_entity)

    @precondition(lambda self: len(self.model.get_entities()) < len(self.model.values))
    @rule(choice=choices, subset=choices)
    def split(self, choice, subset):
        entity = choose([entity for entity in self.model.get_entities() if len(entity) > 1], choice)
        mask = choose(range(1, 2 ** len(entity) - 1), subset)
        separated = [record_id for bit, record_id in enumerate(entity) if mask >> bit & 1]
        split_off_records(self.project, *separated)
        self.model.split(entity, separated)

    @precondition(lambda self: not all(edit.is_undone for edit in self.model.edits))
    @rule(choice=choices)
    def undo(self, choice):
        undo_edit(choose(list(self.project.ruling_batches.filter(undone_at=None).order_by("pk")), choice))
        self.model.undo(choose([edit for edit in self.model.edits if not edit.is_undone], choice))

    @rule(choice=choices)
    def type_value(self, choice):
        entity, value = choose(self.model.get_entities(), choice), f"typed {next(numbers)}"
        override_value(self.project, entity[0], "city", value)
        self.model.set_override(entity, typed_value=value)

    @rule(choice=choices)
    def pick_value(self, choice):
        record_id = choose(list(self.model.values), choice)
        override_value(self.project, record_id, "city", get_record_index(self.project, record_id))
        self.model.set_override(self.model.get_entity(record_id), picked_id=record_id)

    @rule(choice=choices)
    def clear_value(self, choice):
        entities = self.model.get_entities()
        entity = choose([entity for entity in entities if self.model.get_overrides(entity)] or entities, choice)
        override_value(self.project, entity[0], "city", None)
        self.model.clear_override(entity)

    @rule(choice=choices)
    def change_record(self, choice):
        """A second change of the same record reverts the first."""
        record_id = choose(list(self.model.values), choice)
        revision = 1 - int(self.model.values[record_id][-1])
        self.upload(self.model.values | {record_id: f"{record_id}{revision}"})

    @rule(record_id=st.sampled_from(RECORD_IDS))
    def remove_or_restore_record(self, record_id):
        values = dict(self.model.values)
        if not values.pop(record_id, None):
            values[record_id] = f"{record_id}0"
        # An override whose records are all gone goes by its entity id, which the reference model does not have.
        if values and all(values.keys() & override.record_ids for override in self.model.overrides):
            self.upload(values)

    @rule()
    def run_again(self):
        expected = get_entity_ids(self.project)
        run_project(self.project, **CONFIG)
        assert get_entity_ids(self.project) == expected

    @rule()
    def export_and_import(self):
        expected, admin = get_entity_ids(self.project), get_admin(self.project)
        archive = export_archive(self.project, self.directory)
        call_command("import_project", archive, admin=admin.username, same_names=True, stdout=StringIO())
        self.project = Project.objects.latest("pk")
        assert get_entity_ids(self.project) == expected

    @invariant()
    def download_equals_the_reference_model(self):
        table = build_table(self.project, "deduplicated-sources").filter(~pl.col("records").str.starts_with("x"))
        overridden_value = pl.when(pl.col("city source").str.starts_with("chosen by")).then("city")
        assert dict(table.select("records", overridden_value).rows()) == {
            "; ".join(entity): self.model.get_overridden_value(entity) for entity in self.model.get_entities()
        }


def test_edit_sequences_follow_the_reference_model(db, tmp_path):
    options = settings(
        max_examples=4,
        stateful_step_count=20,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: EditSequences(tmp_path), settings=options)
