"""With no environment variable set, everything is embedded. docs/deployment.md lists the variables."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import dj_database_url
from django.utils.csp import CSP

from tailor_web import data_directory
from tailor_web.accounts.sso import configuration as sso
from tailor_web.mail import parse_smtp_url

# Whatever this process and its children write, SQLite's journals included, is for this user alone.
os.umask(0o077)

DATA_DIR = data_directory.get_data_directory()
SECRET_KEY = data_directory.get_or_create_secret_key(DATA_DIR)
DEBUG = os.environ.get("TAILOR_DEBUG") == "1"

# A wheel carries templates/ and static/ inside this package; a checkout has them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "whitenoise.runserver_nostatic",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "linkage",
    "annotations",
    "tailor_web",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "tailor_web.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "tailor_web.middleware.PrivatePagesMiddleware",
    "tailor_web.middleware.ProjectLockMiddleware",
    "tailor_web.middleware.FullDiskMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "tailor_web.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.contrib.humanize.templatetags.humanize", "linkage.templatetags.layout"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "tailor_web.accounts.sso.configuration.get_template_context",
            ],
        },
    }
]
FORM_RENDERER = "tailor_web.rendering.FormRenderer"
LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = os.environ.get("TAILOR_TIME_ZONE", "UTC")
FORMAT_MODULE_PATH = "tailor_web.formats"

# Database
DATABASE_URL = os.environ.get("DATABASE_URL") or f"sqlite:///{quote(str(DATA_DIR))}/tailor.sqlite3"
DATABASES: dict[str, Any] = {"default": dj_database_url.parse(DATABASE_URL, conn_max_age=600, conn_health_checks=True)}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        # FULL puts each commit on disk before the page says "saved". IMMEDIATE makes writers wait rather than fail.
        # Votes quote records, so deleted rows are overwritten.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
else:
    # PostgreSQL would spend far longer compiling a vote's queries than running them.
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("options", "-c jit=off")

# Files. Nothing under MEDIA_ROOT has a URL: every download goes through a view that checks access.
MEDIA_ROOT = DATA_DIR / "files"
# On the file system of MEDIA_ROOT, so that storing an upload renames it instead of copying it.
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "tmp"
FILE_UPLOAD_TEMP_DIR.mkdir(exist_ok=True)
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
# A table may have 1,000 columns, and the Configure page posts about 25 values for each column that is compared.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 50_000
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

# Jobs
CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or "memory://localhost"
JOBS_INLINE = False
# The address of a Dask scheduler, or "local". Its workers pass data through WORK_DIRECTORY, a path or an s3:// URL.
SCHEDULER = os.environ.get("TAILOR_SCHEDULER", "")
WORK_DIRECTORY = os.environ.get("TAILOR_WORK_DIRECTORY", "").rstrip("/") or str(DATA_DIR / "work")
# A worker or a job without a heartbeat for this long is considered dead.
HEARTBEAT_TIMEOUT = timedelta(seconds=float(os.environ.get("TAILOR_HEARTBEAT_TIMEOUT", 20)))

# E-mail, which only schedules send
MAILERS = parse_smtp_url(os.environ.get("TAILOR_SMTP_URL", ""))
# Having no mailer is the default.
SILENCED_SYSTEM_CHECKS = ["mail.W001"]
DEFAULT_FROM_EMAIL = os.environ.get("TAILOR_EMAIL_FROM", "tailor@localhost")

# Accounts
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign_in"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 3 * 24 * 60 * 60
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
# People sometimes type their password where the name goes.
AXES_SENSITIVE_PARAMETERS = ["username"]
OIDC_PROVIDER = sso.parse_provider_settings(os.environ)
SOCIALACCOUNT_ADAPTER = "tailor_web.accounts.sso.provider.AccountAdapter"
if OIDC_PROVIDER:
    INSTALLED_APPS += sso.ALLAUTH_APPS
    MIDDLEWARE += sso.ALLAUTH_MIDDLEWARE

# Security. PUBLIC_URL is the address that people type, when that is not this machine's loopback.
PUBLIC_URL = os.environ.get("TAILOR_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_REDIRECT_EXEMPT = [r"^health/$"]
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "tailor_web.logs.Formatter", "show_messages": DEBUG}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "linkage": {"level": "INFO"},
        "tailor_web": {"level": "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        # It warns of every request that waits for a thread.
        "waitress.queue": {"level": "ERROR"},
    },
}
