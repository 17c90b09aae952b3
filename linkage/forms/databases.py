"""Forms for external databases. The API validates its bodies with them too."""

from typing import Any, cast

from django import forms
from django.core.validators import RegexValidator, validate_ipv46_address

from linkage.models import DatabaseConnection, DatabaseSource, Project
from linkage.models.database import DEFAULT_TIMEOUT_SECONDS
from linkage.services.databases.credentials import Credentials
from linkage.services.databases.dialects import SESSION_CLASSES

MAX_TIMEOUT_SECONDS, MAX_QUERY_LENGTH = 24 * 60 * 60, 100_000
# libpq takes a host with "/" or "@" for a Unix socket, and one with "," for a list.
validate_host_name = RegexValidator(
    r"^[\w-]{1,63}(\.[\w-]{1,63})*\.?\Z", "Enter a host name or an IP address, without a port, a path or a URL."
)


class ProjectsField(forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, project: Any) -> str:
        """Names are not unique, and anyone who creates a project chooses its name."""
        return f"{project.name} (project {project.pk})"


class ConnectionForm(forms.ModelForm):
    port = forms.IntegerField(required=False, min_value=1, max_value=65535, help_text="Empty for the usual one.")
    username = forms.CharField(label="Account", required=False, max_length=128)
    password = forms.CharField(required=False, strip=False, max_length=1000, widget=forms.PasswordInput)
    timeout_seconds = forms.IntegerField(
        label="Time limit in seconds",
        initial=DEFAULT_TIMEOUT_SECONDS,
        min_value=1,
        max_value=MAX_TIMEOUT_SECONDS,
        help_text="For reading a whole table or query, and for each step of a write.",
    )
    projects = ProjectsField(
        # A project without members is being deleted.
        Project.objects.exclude(memberships=None).order_by("name", "pk"),
        label="Projects that may use it",
        required=False,
        help_text="Their admins can read everything that the account can.",
    )

    class Meta:
        model = DatabaseConnection
        fields = [
            "name",
            "dialect",
            "host",
            "port",
            "database",
            "tls_mode",
            "timeout_seconds",
            "is_writable",
            "projects",
        ]
        labels = {"dialect": "Kind", "tls_mode": "Encryption", "is_writable": "Projects may also write tables"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].required = not self.instance.pk
        self.fields["username"].widget.attrs["autocomplete"] = "off"
        self.fields["password"].widget.attrs["autocomplete"] = "new-password"
        if self.instance.pk:
            self.fields["username"].help_text = "Leave the account and the password empty to keep them."

    def clean_host(self) -> str:
        host = self.cleaned_data["host"]
        (validate_ipv46_address if host.count(":") > 1 else validate_host_name)(host)
        return host

    def clean(self) -> None:
        super().clean()
        values = self.cleaned_data
        if "dialect" in values and not values.get("port"):
            values["port"] = SESSION_CLASSES[values["dialect"]].default_port
        if values.get("password") and values.get("username") == "":
            self.add_error("username", "Enter the account as well as its password.")

    def get_credentials(self) -> Credentials | None:
        values = self.cleaned_data
        return Credentials(values["username"], values["password"]) if values["username"] else None


class GrantedConnectionForm(forms.ModelForm):
    """For a row of a project, which may use only the connections that are granted to it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = cast(forms.ModelChoiceField, self.fields["connection"])
        field.queryset, field.empty_label = self.instance.project.database_connections.all(), None


class SourceForm(GrantedConnectionForm):
    query = forms.CharField(
        label="Or a query",
        required=False,
        max_length=MAX_QUERY_LENGTH,
        widget=forms.Textarea({"rows": 4, "spellcheck": "false"}),
        help_text="One SELECT. It cannot change anything.",
    )

    class Meta:
        model = DatabaseSource
        fields = ["connection", "table", "query", "id_column"]
        labels = {"table": "Table or view"}
        help_texts = {
            "table": "In PostgreSQL, schema.table names one in another schema.",
            "id_column": "Names each record. Empty to keep the present one, or to let Tailor find it.",
        }
