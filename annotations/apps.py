from django.apps import AppConfig

from linkage.jobs.registry import discover_jobs


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        # These modules import models, which are not loaded until now.
        from annotations.services.labels.queries import prepare_run_labels
        from annotations.services.planning import patterns, stopping
        from annotations.services.publishing.previews import write_preview
        from annotations.services.results import recent_entities
        from annotations.services.results.edit_labels import synchronize_labels
        from annotations.services.results.entities import create_run_snapshot
        from annotations.services.review.alternatives import write_alternatives_index
        from annotations.services.review.queue import clear_queue
        from annotations.services.review.run_queue import forecast_queue, stage_queue_update
        from linkage import hooks

        discover_jobs(f"{self.name}.services")
        hooks.load_labels = prepare_run_labels
        hooks.forecast_queue = forecast_queue
        hooks.write_preview = write_preview
        hooks.after_run = [stage_queue_update, create_run_snapshot, write_alternatives_index]
        hooks.after_project_change = [synchronize_labels]
        hooks.before_project_delete = [clear_queue]
        recent_entities.cache_writers |= {
            patterns.CACHE_NAME: patterns.load_snapshot_open_pairs,
            stopping.CACHE_NAME: stopping.load_snapshot_errors,
        }
