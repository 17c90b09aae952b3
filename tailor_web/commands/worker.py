from argparse import ArgumentParser, Namespace

from tailor_web.startup import start_django


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Give it the same TAILOR_DATA_DIR, DATABASE_URL and CELERY_BROKER_URL as the web server."


def run(arguments: Namespace) -> None:
    start_django()
    from tailor_web import worker

    worker.run_worker(on_ready=lambda: print(f"Worker {worker.WORKER_NAME} is ready (Ctrl-C stops it)", flush=True))
