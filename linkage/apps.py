from django.apps import AppConfig

from linkage.jobs.registry import discover_jobs


class LinkageConfig(AppConfig):
    name = "linkage"

    def ready(self) -> None:
        discover_jobs(f"{self.name}.services")
