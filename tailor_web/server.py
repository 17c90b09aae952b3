"""The web server, alone or with a worker in the same process."""

import gc
import logging
import os
import socket
import sys
import threading
from importlib import import_module
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import OperationalError
from waitress.server import create_server

from linkage.engine.errors import InputError
from linkage.engine.io.readers.limits import MAX_FILE_BYTES
from linkage.storage.caches import start_cache_watcher
from linkage.storage.write_ahead_log import start_checkpoint_thread
from tailor_web import worker

logger = logging.getLogger(__name__)
THREAD_COUNT = 8
# A little over the largest file, so that a file just past the limit still gets the upload page's own message.
MAX_REQUEST_BYTES = MAX_FILE_BYTES + 2**28


def migrate_database() -> None:
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise InputError(f"The database cannot be used: {error}") from None


class Server:
    def __init__(self, host: str, port: int) -> None:
        """Bind the port at once, so that a conflict is reported before any slow work."""
        options: dict[str, Any] = {}
        if settings.PUBLIC_URL.startswith("https://"):
            options["trusted_proxy"] = os.environ.get("TAILOR_PROXY", "127.0.0.1")
            options["trusted_proxy_headers"] = "x-forwarded-for x-forwarded-proto"
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
            self.waitress = create_server(
                get_wsgi_application(),
                sockets=[listener],
                threads=THREAD_COUNT,
                connection_limit=500,
                max_request_body_size=MAX_REQUEST_BYTES,
                ident="",
                **options,
            )
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on {host}, port {port} ({error}). Try another --port or --host.") from None
        ip, port = listener.getsockname()[:2]
        if not settings.PUBLIC_URL and not ip_address(ip).is_loopback:
            # Clients may use any host name or IP address of this machine.
            settings.ALLOWED_HOSTS = ["*"]
            logger.warning(
                "Passwords and records cross the network unencrypted. docs/deployment.md shows how to add TLS."
            )
        host_name = socket.gethostname() if ip_address(ip).is_unspecified else f"[{host}]" if ":" in host else host
        self.url = settings.PUBLIC_URL or f"http://{host_name}:{port}"

    def run(self, greeting: str, *, with_worker: bool = True) -> None:
        import_module(settings.ROOT_URLCONF)
        start_cache_watcher()
        start_checkpoint_thread()
        # Otherwise each full garbage collection walks every imported module, and a request waits for it.
        gc.freeze()
        # A request releases the GIL at every query, and by default waits 5 ms to reacquire it from a busy thread.
        sys.setswitchinterval(0.0005)
        if with_worker:
            threading.Thread(target=self.waitress.run, daemon=True).start()
            worker.run_worker(on_ready=lambda: print(greeting, flush=True))
        else:
            print(greeting, flush=True)
            self.waitress.run()
