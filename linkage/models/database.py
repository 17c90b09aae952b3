"""External databases: a site's connections, and the tables that a project reads and writes through them."""

from django.db import models

from linkage.models.project import Project

DEFAULT_TIMEOUT_SECONDS = 600


class DatabaseConnection(models.Model):
    """It has no URL and no free-form driver options, so it can name nothing but a TCP server."""

    class Dialect(models.TextChoices):
        POSTGRESQL = "postgresql", "PostgreSQL"
        MARIADB = "mariadb", "MariaDB"

    class TlsMode(models.TextChoices):
        VERIFY = "verify", "Encrypted, and the server's certificate is verified"
        REQUIRE = "require", "Encrypted, with any certificate"
        DISABLE = "disable", "Not encrypted"

    name = models.CharField(max_length=120, unique=True)
    dialect = models.CharField(max_length=16, choices=Dialect, default=Dialect.POSTGRESQL)
    host = models.CharField(max_length=253)
    port = models.PositiveIntegerField()
    database = models.CharField(max_length=64)
    encrypted_credentials = models.TextField()
    tls_mode = models.CharField(max_length=16, choices=TlsMode, default=TlsMode.VERIFY)
    timeout_seconds = models.PositiveIntegerField(default=DEFAULT_TIMEOUT_SECONDS)
    is_writable = models.BooleanField(default=False)
    projects = models.ManyToManyField(Project, related_name="database_connections", blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class DatabaseSource(models.Model):
    """The table or query from which a source of a project is refreshed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="database_sources")
    side = models.CharField(max_length=1)
    connection = models.ForeignKey(DatabaseConnection, models.CASCADE, related_name="sources")
    # Exactly one of these two is set.
    table = models.CharField(max_length=130, blank=True)
    query = models.TextField(blank=True)
    # If empty, it is inherited from the previous dataset, or else inferred.
    id_column = models.CharField(max_length=255, blank=True)
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")
    refreshed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["side"]
        constraints = [models.UniqueConstraint(fields=["project", "side"], name="one_database_source_per_source")]

    def __str__(self) -> str:
        return f"{self.table or 'query'} in {self.connection}"


class DatabaseTarget(models.Model):
    """The table to which one kind of download is written."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="database_targets")
    connection = models.ForeignKey(DatabaseConnection, models.CASCADE, related_name="targets")
    kind = models.CharField(max_length=40)
    table_name = models.CharField(max_length=130)
    job = models.ForeignKey("linkage.Job", models.SET_NULL, null=True, related_name="+")
    written_at = models.DateTimeField(null=True)
    row_count = models.PositiveBigIntegerField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "connection", "table_name"], name="one_target_per_table")
        ]

    def __str__(self) -> str:
        return f"{self.table_name} in {self.connection}"
