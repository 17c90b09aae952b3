from argparse import ArgumentParser, Namespace

from tailor_web.startup import start_django


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.add_argument("--no-worker", action="store_true", help="serve pages only, and leave jobs to `tailor worker`")


def run(arguments: Namespace) -> None:
    start_django()
    from django.conf import settings

    from tailor_web import server
    from tailor_web.accounts import links

    web_server = server.Server(arguments.host, arguments.port)
    server.migrate_database()
    greeting = f"Data directory: {settings.DATA_DIR}\n"
    if links.needs_first_admin():
        link = web_server.url + links.build_first_admin_path()
        greeting += f"Make the first admin account with this one-time link:\n\n  {link}\n\n"
    web_server.run(
        f"{greeting}Tailor is ready at {web_server.url} (Ctrl-C stops it)", with_worker=not arguments.no_worker
    )
