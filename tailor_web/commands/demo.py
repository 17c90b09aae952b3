import os
from argparse import ArgumentParser, Namespace

from tailor_web.startup import start_django


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.epilog = (
        "The demo keeps its data in ./tailor-demo, or in TAILOR_DATA_DIR. Delete the directory to start afresh."
    )


def run(arguments: Namespace) -> None:
    os.environ.setdefault("TAILOR_DATA_DIR", "tailor-demo")
    start_django()
    from django.conf import settings

    from tailor_web import demo, server

    web_server = server.Server("127.0.0.1", arguments.port)
    server.migrate_database()
    print("Preparing the demo...", flush=True)
    accounts = "\n".join(f"  {username:<12} {password}" for username, password in demo.prepare_demo().items())
    web_server.run(
        f"Data directory: {settings.DATA_DIR}\nSign in as one of these. The passwords change at every start.\n\n"
        f"{accounts}\n\nTailor is ready at {web_server.url} (Ctrl-C stops it)"
    )
