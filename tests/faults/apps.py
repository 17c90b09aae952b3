from django.apps import AppConfig


class FaultsConfig(AppConfig):
    name = "tests.faults"

    def ready(self):
        from annotations.services.erasure import database
        from linkage import hooks
        from tests.faults.sample_jobs import block_first_call, block_run

        hooks.after_run.append(block_run)
        database.apply_to_database = block_first_call(database.apply_to_database)
