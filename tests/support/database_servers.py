"""Temporary PostgreSQL and MariaDB servers on loopback, with TLS. The benchmarks use them too."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

HOST = "127.0.0.1"
ADMIN_NAME, ADMIN_PASSWORD = "server_admin", "admin-password"
START_TIMEOUT_SECONDS = 90


@dataclass(frozen=True)
class DatabaseServer:
    dialect: str
    port: int
    directory: Path

    @property
    def certificate_path(self):
        """It is self-signed, and valid for the IP address only."""
        return self.directory / "server.crt"

    def create_admin_engine(self, database=None):
        driver, default_database = ("psycopg", "postgres") if self.dialect == "postgresql" else ("pymysql", "mysql")
        url = (
            f"{self.dialect}+{driver}://{ADMIN_NAME}:{ADMIN_PASSWORD}@{HOST}:{self.port}/{database or default_database}"
        )
        options = {"sslmode": "disable"} if self.dialect == "postgresql" else {"ssl_disabled": True}
        return sa.create_engine(url, isolation_level="AUTOCOMMIT", connect_args=options)


def find_program(name):
    """Debian installs neither server on a user's PATH."""
    directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, directories), "/usr/sbin"]))


@contextmanager
def start_postgresql():
    with _prepare_server("postgresql", "postgres") as (server, options):
        (server.directory / "password").write_text(ADMIN_PASSWORD)
        (server.directory / "password").chmod(0o644)
        arguments = f"-D data -U {ADMIN_NAME} --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run([find_program("initdb"), *arguments.split()], check=True, **options)
        command = [find_program("postgres"), "-D", "data", "-h", HOST, "-p", str(server.port), "-k", "", "-F", "-l"]
        command += ["--ssl_cert_file=../server.crt", "--ssl_key_file=../server.key"]
        with _run_server(server, command, options, signal.SIGQUIT):
            yield server


@contextmanager
def start_mariadb():
    with _prepare_server("mariadb", "mysql") as (server, options):
        directory = server.directory
        arguments = ["--no-defaults", f"--datadir={directory}/data", "--innodb-log-file-size=8M"]
        arguments += ["--innodb-buffer-pool-size=32M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"]
        # At start-up, a server deletes every temporary table in `tmpdir`, including those of another server.
        arguments += [f"--tmpdir={directory}"]
        install_command = [find_program("mariadb-install-db"), *arguments, "--skip-test-db"]
        subprocess.run(install_command, check=True, **options)
        (directory / "init.sql").write_text(
            f"GRANT ALL ON *.* TO {ADMIN_NAME} IDENTIFIED BY '{ADMIN_PASSWORD}' WITH GRANT OPTION;\n"
        )
        (directory / "init.sql").chmod(0o644)
        arguments += [f"--bind-address={HOST}", f"--port={server.port}", f"--socket={directory}/socket"]
        arguments += [f"--ssl-cert={directory}/server.crt", f"--ssl-key={directory}/server.key"]
        command = [find_program("mariadbd"), *arguments, f"--init-file={directory}/init.sql"]
        with _run_server(server, command, options, signal.SIGKILL):
            yield server


@contextmanager
def _prepare_server(dialect, system_user):
    """Yield the server and the options of its subprocesses. Neither server runs as root."""
    with tempfile.TemporaryDirectory(prefix=f"tailor-{dialect}-") as directory:
        options = {"cwd": directory}
        if os.geteuid() == 0:
            shutil.chown(directory, system_user)
            options["user"] = system_user
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        request += f" -keyout server.key -out server.crt -addext subjectAltName=IP:{HOST}"
        subprocess.run(request.split(), check=True, capture_output=True, **options)
        with socket.create_server((HOST, 0)) as listener:
            port = listener.getsockname()[1]
        yield DatabaseServer(dialect, port, Path(directory)), options


@contextmanager
def _run_server(server, command, options, stop_signal):
    log_path, deadline = server.directory / "log", time.monotonic() + START_TIMEOUT_SECONDS
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, **options) as process:
        try:
            while not _accepts_connections(server):
                assert process.poll() is None and time.monotonic() < deadline, log_path.read_text()
                time.sleep(0.1)
            yield
        finally:
            process.send_signal(stop_signal)


def _accepts_connections(server):
    engine = server.create_admin_engine()
    try:
        engine.connect().close()
    except sa.exc.OperationalError:
        return False
    engine.dispose()
    return True
