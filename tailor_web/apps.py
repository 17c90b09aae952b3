from django.apps import AppConfig

from linkage.jobs.registry import discover_jobs


class TailorWebConfig(AppConfig):
    name = "tailor_web"

    def ready(self) -> None:
        discover_jobs(f"{self.name}.archives")
