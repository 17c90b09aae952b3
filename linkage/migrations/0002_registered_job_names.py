"""Replace each job's import path with its registered name, and rename its arguments."""

from django.apps.registry import Apps
from django.db import migrations

# App label -> import path within the app's `services` package in 0.1.0 -> (registered name, renamed arguments).
RENAMED_JOBS = {
    "linkage": {
        "datasets.read": ("dataset.read", {}),
        "experiments.execute": ("experiment.execute", {}),
        "generating.fill": ("project.generate_sample", {}),
        "housekeeping.tidy": ("maintenance.clean_up", {}),
        "lookup.build": ("lookup.build_index", {"folder": "directory"}),
        "plans.work_out": ("run.preview", {"key": "cache_key"}),
        "projects.finish_deleting": ("project.delete", {"wait": "delay_seconds"}),
        "runs.execute": ("run.execute", {}),
        "sharing.compare_part": ("run.compare_partition", {"folder": "directory", "number": "partition_index"}),
    },
    "annotations": {
        "archive.exporting.build": ("archive.export", {}),
        "archive.importing.perform": ("archive.import", {"folder": "directory", "chosen": "user_ids_by_username"}),
        "audits.draw": ("audit.draw_sample", {}),
        "gold.freezing.write": ("gold_set.freeze", {}),
        "gold.importing.read": ("label_import.read", {}),
        "gold.importing.rule": ("label_import.apply", {"overrule": "overwrite_conflicts"}),
        "gold.importing.unrule": ("label_import.undo", {}),
        "measuring.bases.prepare": ("evaluation.prepare", {"key": "reference_set_key"}),
        "results.downloads.build": ("download.build", {}),
        "studio.batches.search": ("studio.search_batch", {"configuration": "configuration_name"}),
        "studio.evaluations.evaluate": ("studio.evaluate", {}),
        "studio.evaluations.tune": ("studio.tune", {}),
        "studio.gold_files.read": ("studio.read_gold_file", {}),
        "studio.labelling.enqueue": ("studio.queue_pairs", {}),
        "studio.name_lists.build": ("studio.build_name_list", {}),
    },
}


def rename_jobs(apps: Apps, schema_editor: object) -> None:
    jobs = apps.get_model("linkage", "Job").objects
    for app_label, renames in RENAMED_JOBS.items():
        for import_path, (job_name, argument_names) in renames.items():
            matching_jobs = jobs.filter(function=f"{app_label}.services.{import_path}")
            if argument_names:
                for pk, arguments in list(matching_jobs.values_list("pk", "arguments")):
                    renamed_arguments = {argument_names.get(name, name): value for name, value in arguments.items()}
                    jobs.filter(pk=pk).update(arguments=renamed_arguments)
            matching_jobs.update(function=job_name)


class Migration(migrations.Migration):
    dependencies = [("linkage", "0001_initial")]
    operations = [migrations.RunPython(rename_jobs)]
