from linkage.models.activity import Activity
from linkage.models.database import DatabaseConnection, DatabaseSource, DatabaseTarget
from linkage.models.dataset import Dataset, Truth
from linkage.models.erasure import Blocklist, Erasure
from linkage.models.invitation import Invitation
from linkage.models.job import Job, Worker
from linkage.models.project import Membership, Project, Role
from linkage.models.results import Download, Grouping, LookupIndex, MergeRules, Override
from linkage.models.run import Configuration, Experiment, Run
from linkage.models.source import PairKey, Source
from linkage.models.token import ApiToken

__all__ = [
    "Activity",
    "ApiToken",
    "Blocklist",
    "Configuration",
    "DatabaseConnection",
    "DatabaseSource",
    "DatabaseTarget",
    "Dataset",
    "Download",
    "Erasure",
    "Experiment",
    "Grouping",
    "Invitation",
    "Job",
    "LookupIndex",
    "Membership",
    "MergeRules",
    "Override",
    "PairKey",
    "Project",
    "Role",
    "Run",
    "Source",
    "Truth",
    "Worker",
]
