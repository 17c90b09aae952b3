from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from linkage.engine.errors import InputError
from linkage.models import Project
from linkage.services import activity
from linkage.storage import zip_files
from linkage.storage.locks import lock_project_files
from tailor_web.archives import exporting
from tailor_web.output_checks import check_not_installation_file
from tailor_web.progress import show_terminal_progress


class Command(BaseCommand):
    help = "Write a project, with its files and votes, to one archive."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project_id", type=int, help="the number in the address of the project's pages")
        parser.add_argument("file", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")

    def handle(self, project_id: int, file: Path, overwrite: bool, **options: Any) -> None:
        project = Project.objects.filter(pk=project_id).first()
        if project is None:
            project_list = "".join(f"\n  {candidate.pk}  {candidate}" for candidate in Project.objects.order_by("pk"))
            raise CommandError(f"There is no project {project_id}. These are the projects:{project_list or ' none'}")
        try:
            zip_files.check_output_path(file, overwrite)
            check_not_installation_file(file, settings.DATA_DIR)
            with lock_project_files(settings.MEDIA_ROOT, project.pk), show_terminal_progress() as progress:
                if Project.objects.filter(pk=project.pk, is_erasing=True).exists():
                    raise InputError(f"An erasure is rewriting {project}. Export it when that has finished.")
                exporting.write_archive(progress, project, file)
        except (InputError, OSError) as error:
            raise CommandError(error) from None
        activity.log_activity(project, None, "exported the project", "from the command line")
        self.stdout.write(f"Wrote {project} to {file}.")
