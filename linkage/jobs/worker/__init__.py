"""The worker: a dispatcher publishes queued jobs, Celery delivers them, and each executes in a child process."""
