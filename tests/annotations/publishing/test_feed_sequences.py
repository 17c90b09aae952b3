"""Random sequences of every cause of change, with consumers that read the feed at different paces."""

import random
from contextlib import suppress

import pytest

from annotations.services.publishing import publication
from linkage.engine.data.decisions import Thresholds
from linkage.engine.errors import InputError
from linkage.models import MergeRules
from linkage.services.runs import lifecycle
from linkage.services.runs.rollback_points import get_rollback_points
from tests.annotations.erasure.helpers import erase_records
from tests.annotations.helpers import add_rulings
from tests.annotations.publishing.helpers import (
    PEOPLE,
    FeedConsumer,
    download_entities,
    make_table,
    publish_run,
    roll_back,
)
from tests.annotations.results.helpers import (
    get_entity_ids,
    merge_by_record_ids,
    override_value,
    split_off_records,
    upload_and_run,
)
from tests.support.factories import get_admin


class RandomChanges:
    """Each public method is one cause of change."""

    def __init__(self, project, generator):
        self.project, self.generator = project, generator

    def _sample_record_ids(self, count):
        return self.generator.sample(sorted(get_entity_ids(self.project)), count)

    def upload_version(self):
        people = {key: number for key, number in PEOPLE.items() if self.generator.random() > 0.04}
        people |= {key: self.generator.randrange(35) for key in self.generator.sample([*PEOPLE, "r0", "r1", "r2"], 3)}
        run = upload_and_run(self.project, make_table(people))
        if run.is_held and self.generator.random() < 0.7:
            publish_run(run)

    def toggle_publishing(self):
        publication.set_publishing_requirement(
            self.project, get_admin(self.project), not self.project.requires_publishing
        )

    def roll_back(self):
        if points := list(get_rollback_points(self.project)):
            roll_back(self.generator.choice(points).run)

    def apply_thresholds(self):
        lifecycle.apply_thresholds(self.project.current_run, None, Thresholds(0.5, self.generator.choice([0.5, 1])))

    def add_label(self):
        add_rulings(self.project, (*sorted(self._sample_record_ids(2)), True))

    def merge_entities(self):
        merge_by_record_ids(self.project, *self._sample_record_ids(2))

    def split_entity(self):
        split_off_records(self.project, next(key for key in self._sample_record_ids(30) if key.startswith("q")))

    def override_value(self):
        override_value(self.project, *self._sample_record_ids(1), "city", self.generator.choice(["Oslo", "Rome"]))

    def erase_record(self):
        erase_records(self.project, *self._sample_record_ids(1))

    def change_merge_rule(self):
        rules = {"name": self.generator.choice(["longest", "most_common"])}
        MergeRules.objects.update_or_create(project=self.project, defaults={"by_column": rules})


@pytest.mark.sqlite
@pytest.mark.parametrize("seed", range(2))
def test_consumers_end_equal_to_a_full_download(project, seed):
    generator = random.Random(seed)
    changes, prompt_consumer, slow_consumer = (
        RandomChanges(project, generator),
        FeedConsumer(project),
        FeedConsumer(project),
    )
    causes = [name for name in vars(RandomChanges) if not name.startswith("_")] + ["upload_version", "roll_back"]
    events = set()
    for cause in ["upload_version", *generator.sample(causes, len(causes))]:
        # An edit is refused if, for example, its two records are one entity already.
        with suppress(InputError):
            getattr(changes, cause)()
        slow_consumer.read_page(limit=generator.randint(1, 8))
        events |= {event for event, _, _ in prompt_consumer.read_events()}
        assert prompt_consumer.entities == download_entities(project), cause
    slow_consumer.read_events(limit=17)
    assert slow_consumer.entities == prompt_consumer.entities
    assert events >= {"created", "changed", "merged", "split", "erased"}
