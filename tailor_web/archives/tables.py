"""How the current models map to the tables of the newest archive version."""

from dataclasses import dataclass, field
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Field, Model, Q

from annotations import models as annotations
from linkage import models as linkage


@dataclass(frozen=True)
class ArchivedTable:
    model: type[Model]
    project_lookup: str = "project"
    """The ORM lookup from a row to its project."""
    condition: Q = field(default_factory=Q)
    """Excludes rows whose job has not finished."""
    local_fields: tuple[str, ...] = ()
    """Fields that are valid in one installation only, like every reference to a job. Import sets their defaults."""
    path_fields: dict[str, str] = field(default_factory=dict)
    """Fields that hold a storage name, each with the project's subdirectory for such files."""
    path_property: tuple[str, str] | None = None
    """The column name and the model property of a storage name that is derived from the row's id."""

    @property
    def name(self) -> str:
        return self.model._meta.label_lower

    @cached_property
    def fields(self) -> list[Field]:
        return [
            model_field
            for model_field in self.model._meta.concrete_fields
            if model_field.name not in self.local_fields and model_field.related_model is not linkage.Job
        ]

    @cached_property
    def attributes_by_column(self) -> dict[str, str]:
        attributes = {model_field.name: model_field.attname for model_field in self.fields}
        return attributes | dict([self.path_property] if self.path_property else [])

    @property
    def path_columns(self) -> list[str]:
        return [*self.path_fields, *(self.path_property or ())[:1]]

    @property
    def user_columns(self) -> list[str]:
        return [model_field.name for model_field in self.fields if model_field.related_model is User]


# A row references only tables above its own, or earlier rows of its own table.
ARCHIVED_TABLES = [
    ArchivedTable(linkage.Project, project_lookup="pk", local_fields=("current_run", "retraining_due", "is_erasing")),
    ArchivedTable(linkage.Source),
    ArchivedTable(
        linkage.Dataset, condition=~Q(version=None), path_fields={"upload_file": "datasets", "records_file": "datasets"}
    ),
    ArchivedTable(linkage.Truth, path_fields={"pairs_file": "truth"}),
    ArchivedTable(linkage.Configuration),
    ArchivedTable(linkage.Experiment),
    ArchivedTable(
        linkage.Run,
        condition=~Q(finished_at=None),
        path_fields={"evidence_folder": "evidence"},
        path_property=("folder", "directory"),
    ),
    ArchivedTable(linkage.Run.input_datasets.through, "run__project", condition=Q(run__finished_at__isnull=False)),
    # labels_stamp is a digest of row ids. Without it the snapshot is refreshed, and the entities keep their ids.
    ArchivedTable(
        linkage.Grouping,
        condition=Q(run=None) | Q(run__finished_at__isnull=False),
        local_fields=("labels_stamp",),
        path_fields={"folder": "entities"},
    ),
    ArchivedTable(
        linkage.Grouping.input_datasets.through,
        "grouping__project",
        condition=Q(grouping__run=None) | Q(grouping__run__finished_at__isnull=False),
    ),
    ArchivedTable(linkage.MergeRules),
    ArchivedTable(linkage.Override),
    ArchivedTable(linkage.Activity),
    ArchivedTable(linkage.Erasure, condition=~Q(finished_at=None), local_fields=("records",)),
    ArchivedTable(linkage.Blocklist),
    ArchivedTable(annotations.ReviewSettings, local_fields=("settled_under", "filled_by")),
    ArchivedTable(annotations.Screening),
    ArchivedTable(annotations.Guideline),
    ArchivedTable(annotations.CalibrationRound),
    ArchivedTable(annotations.QueuedPair),
    ArchivedTable(annotations.Vote, local_fields=("token",)),
    ArchivedTable(annotations.RulingBatch, local_fields=("token",)),
    ArchivedTable(annotations.Ruling, project_lookup="batch__project"),
    ArchivedTable(annotations.EntityEdit, project_lookup="batch__project", local_fields=("data_version",)),
    ArchivedTable(annotations.Audit, condition=~Q(strata=[]), path_property=("labels_file", "labels_file")),
    ArchivedTable(annotations.SampledPair, project_lookup="audit__project"),
    ArchivedTable(annotations.GoldSet, condition=~Q(method=""), path_property=("folder", "directory")),
    ArchivedTable(annotations.LabelImport, condition=~Q(counts={}), path_property=("folder", "directory")),
    ArchivedTable(annotations.LabelImport.batches.through, project_lookup="labelimport__project"),
    ArchivedTable(annotations.PatternGroup, path_property=("pairs_file", "pairs_file")),
    ArchivedTable(annotations.PatternGroup.batches.through, project_lookup="patterngroup__project"),
]
EXCLUDED_MODELS = {
    linkage.Membership: "the manifest lists the users and their roles",
    linkage.Invitation: "its link would grant access",
    linkage.DatabaseConnection.projects.through: "only a site admin grants a connection",
    linkage.DatabaseSource: "its connection belongs to one installation",
    linkage.DatabaseTarget: "its connection belongs to one installation",
    linkage.Job: "it names code to execute",
    linkage.Download: "it is rebuilt on request",
    linkage.LookupIndex: "it is rebuilt on request",
    annotations.ChangeFeed: "its cursors are those of one project's consumers",
    annotations.Schedule: "a copy of the project must not start running by itself",
    annotations.ScheduledRun: "it is the history of the schedule",
    annotations.Lease: "it expires within minutes",
}
