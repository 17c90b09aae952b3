"""The review settings, roles and datasets of a project, loaded once per request."""

from dataclasses import dataclass
from functools import cached_property

from annotations.models import CalibrationRound, Guideline, ReviewSettings
from annotations.services.review import queries
from annotations.services.review.consensus import ConsensusRules
from annotations.services.review.pair_graph import PairGraph
from linkage.models import Dataset, Project, Role, Run
from linkage.services.datasets import records


@dataclass(frozen=True)
class ReviewContext:
    project: Project
    settings: ReviewSettings
    roles: dict[int, str]
    """The role of each active member, by user id."""
    rules: ConsensusRules
    datasets: list[Dataset]
    open_round: CalibrationRound | None
    graph: PairGraph

    @cached_property
    def guideline(self) -> Guideline | None:
        return queries.get_latest_guideline(self.project.pk)

    @property
    def run(self) -> Run | None:
        """The project's current run, or None if it was made on other dataset versions than `datasets`."""
        run = self.project.current_run
        dataset_ids = {dataset.pk for dataset in self.datasets}
        return run if run and queries.get_run_dataset_ids(run.pk) == dataset_ids else None

    @property
    def data_version(self) -> str:
        return records.get_data_version(self.datasets)


def load_review_context(project: Project) -> ReviewContext:
    """Reads only. Code that is about to change pairs calls `synchronize_queue` instead."""
    settings = queries.get_review_settings(project.pk) or ReviewSettings(project_id=project.pk)
    roles = queries.get_active_roles(project.pk)
    open_round = queries.get_open_round(project.pk)
    annotator_ids = frozenset(user_id for user_id, role in roles.items() if role == Role.ANNOTATOR)
    datasets = project.get_review_datasets()
    graph = PairGraph.from_datasets(project, datasets)
    rules = ConsensusRules(
        settings.votes_per_pair,
        settings.consensus,
        frozenset(roles),
        annotator_ids,
        open_round.pk if open_round else None,
        graph if settings.imply_labels else None,
    )
    return ReviewContext(project, settings, roles, rules, datasets, open_round, graph)
