"""The accounts and projects of `tailor demo`. Every person in its data is generated."""

import random
import secrets

from axes.utils import reset as reset_failed_attempts
from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import transaction

from annotations.models import Answer
from annotations.services.review import leases, votes
from annotations.services.review.context import load_review_context
from annotations.services.studio import samples
from linkage.engine import synthetic
from linkage.engine.errors import InputError
from linkage.models import Project, Role
from linkage.services.maintenance import sample_project
from linkage.services.projects import members
from linkage.services.runs import ground_truth
from linkage.services.runs import lifecycle as runs

ROLES_BY_USERNAME = {"annotator1": Role.ANNOTATOR, "annotator2": Role.ANNOTATOR, "adjudicator": Role.ADJUDICATOR}
# Above the generator's defaults, so that there are uncertain pairs to review.
CORRUPTION_RATES = {"typos": 0.2, "missing": 0.15, "moves": 0.25}
SIMULATED_PAIR_COUNT = 20


def prepare_demo() -> dict[str, str]:
    """Creates the demo unless it exists, and returns a new password for each account."""
    if not Group.objects.filter(name="demo").exists():
        if User.objects.exists():
            raise InputError(
                f"{settings.DATA_DIR} belongs to a real installation. Give the demo a directory of its own."
            )
        settings.JOBS_INLINE = True
        create_demo()
        settings.JOBS_INLINE = False
    passwords = {}
    for user in User.objects.filter(groups__name="demo").order_by("pk"):
        passwords[user.username] = secrets.token_hex(6)
        user.set_password(passwords[user.username])
        user.save()
        reset_failed_attempts(username=user.username)
    return passwords


@transaction.atomic
def create_demo() -> None:
    admin = User.objects.create_superuser("admin")
    team = [User.objects.create_user(username) for username in ROLES_BY_USERNAME]
    Group.objects.create(name="demo").user_set.add(admin, *team)
    create_demo_project(
        "Patient register", synthetic.GeneratorSettings(records=3000, seed=1, **CORRUPTION_RATES), admin, team
    )
    two_sources = synthetic.GeneratorSettings(records=2000, seed=2, tables=2, **CORRUPTION_RATES)
    simulate_votes(create_demo_project("Clinic and registry (simulated votes)", two_sources, admin, team), team[:2])
    samples.create_studio_samples(admin)


def create_demo_project(
    name: str, generator_settings: synthetic.GeneratorSettings, admin: User, team: list[User]
) -> Project:
    project = sample_project.create_sample_project(admin, generator_settings)
    Project.objects.filter(pk=project.pk).update(name=name)
    for user in team:
        members.add_membership(project, user, ROLES_BY_USERNAME[user.username], admin)
    runs.start_run(project, admin)
    return Project.objects.get(pk=project.pk)


def simulate_votes(project: Project, annotators: list[User]) -> None:
    """Casts votes with a fixed error rate, so that the adjudication and team pages have data."""
    true_pairs = set(ground_truth.scan_ground_truth(project.truth).collect().rows())
    context, rng = load_review_context(project), random.Random(0)
    for user in annotators * SIMULATED_PAIR_COUNT:
        if leased := leases.lease_next_pair(context, user):
            lease = leased[0]
            weights = [86, 8, 6] if lease.pair.pair_key in true_pairs else [8, 86, 6]
            (answer,) = rng.choices([Answer.MATCH, Answer.NON_MATCH, Answer.UNSURE], weights)
            votes.cast_vote(context, user, lease.token, answer, note="Simulated vote")
    # Simulated votes must not count towards the team's seconds per vote.
    project.votes.update(seconds=None)
