"""Saves a project's hard rules, which are part of its configuration."""

from collections.abc import Sequence

from django.contrib.auth.models import User

from linkage.engine.data.rules import Rule
from linkage.engine.errors import InputError
from linkage.models import Project, Run
from linkage.services.runs import lifecycle, outputs


def get_project_rules(project: Project) -> list[Rule]:
    return list(map(Rule.model_validate, project.config.get("rules", [])))


def list_rule_names(run: Run) -> list[str]:
    """Return the run's fields, and then the columns that are not a whole field."""
    fields = outputs.get_run_config(run).fields
    other_columns = [
        column
        for index, dataset in enumerate(run.datasets)
        for column in dataset.compared_columns
        if not any(field.part == "whole" and field.get_source_columns(index) == [column] for field in fields)
    ]
    return list(dict.fromkeys([*(field.name for field in fields), *other_columns]))


def check_rule_names(run: Run, rules: Sequence[Rule]) -> None:
    known_names = {*list_rule_names(run), *(column for dataset in run.datasets for column in dataset.compared_columns)}
    for name in (name for rule in rules for name in rule.names):
        if name not in known_names:
            raise InputError(f"A rule names “{name[:80]}”. Choose from {', '.join(list_rule_names(run))}.")


def apply_rules(run: Run, user: User, rules: Sequence[Rule]) -> Run:
    """Repeat `run` with `rules`. They become the project's rules if and when that run becomes its result."""
    distinct_rules = [rule for index, rule in enumerate(rules) if rule not in rules[:index]]
    settings = {"rules": [rule.model_dump(mode="json") for rule in distinct_rules]}
    return lifecycle.start_run(run.project, user, run.requested | settings, run.name, project_settings=settings)
