"""The real settings, plus the app that registers the sample jobs and blocks each run until its test releases it."""

from tailor_web.settings import *  # noqa: F403
from tailor_web.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.faults"]
