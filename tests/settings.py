import atexit
import os
import shutil
import tempfile

os.environ["TAILOR_DATA_DIR"] = tempfile.mkdtemp(prefix="tailor-test-")
atexit.register(shutil.rmtree, os.environ["TAILOR_DATA_DIR"], ignore_errors=True)
# Playwright keeps an event loop in the main thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from tailor_web.settings import *  # noqa: E402, F403
from tailor_web.settings import DATA_DIR, DATABASES, INSTALLED_APPS, MIDDLEWARE, sso  # noqa: E402

# For the fixture `oidc_provider`. The processes that tests start open the same database without these.
INSTALLED_APPS = INSTALLED_APPS + sso.ALLAUTH_APPS
MIDDLEWARE = MIDDLEWARE + sso.ALLAUTH_MIDDLEWARE
PASSWORD_HASHERS = ["tests.support.hashers.QuickHasher"]
JOBS_INLINE = True
WHITENOISE_AUTOREFRESH = True

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that threads and other processes meet the same locking as in a real installation.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
