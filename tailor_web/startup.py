"""What the commands that need Django do first. Import Django's models only after calling one of these."""

import os
import signal
import sys
import tempfile
from importlib import import_module

import django
from django.conf import settings

from linkage.engine.errors import InputError


def set_settings_module() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tailor_web.settings")


def start_django() -> None:
    set_settings_module()
    # A service manager stops a process with SIGTERM, which should be as orderly as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
    # A shell starts background commands with Ctrl-C's signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
    except ValueError as error:
        raise InputError(f"Check DATABASE_URL and the TAILOR_ variables: {error}") from None
    # Request bodies, responses and workbooks are spooled to temporary files, which hold records. Children inherit this.
    tempfile.tempdir = os.environ["TMPDIR"] = str(settings.FILE_UPLOAD_TEMP_DIR)
    django.setup()
