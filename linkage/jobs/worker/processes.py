"""Child processes as the worker sees them. They are spawned, since a fork hangs once polars has run."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from linkage.models import Job


class JobProcess:
    def __init__(self) -> None:
        # In its own process group, so that Ctrl-C reaches only the worker, which requeues the job.
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "linkage.jobs.worker.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        self.progress: tuple[str, float] = ("", 0)
        self.final_message: dict[str, Any] = {}
        self.job_ended = threading.Event()

    def start_job(self, job: Job) -> None:
        self.progress, self.final_message = ("", 0), {}
        self.job_ended.clear()
        threading.Thread(target=self._read_messages, args=[job], daemon=True).start()

    def _read_messages(self, job: Job) -> None:
        """Send the job, and update `progress` until `final_message` arrives. That stays empty if the process dies."""
        assert self.popen.stdin and self.popen.stdout
        with suppress(OSError, ValueError):
            self.popen.stdin.write(json.dumps({"function": job.function, "arguments": job.arguments}).encode() + b"\n")
            self.popen.stdin.flush()
            for message in map(json.loads, self.popen.stdout):
                if "stage" not in message:
                    self.final_message = message
                    break
                self.progress = message["stage"], message["fraction"]
        self.job_ended.set()

    @property
    def is_alive(self) -> bool:
        return self.popen.poll() is None

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()


class ProcessPool:
    """Idle processes that have finished their imports."""

    MAX_IDLE_PROCESSES = 2

    def __init__(self) -> None:
        self.idle_processes: list[JobProcess] = []
        self.lock = threading.Lock()
        self.is_closed = False

    def acquire(self) -> JobProcess:
        with self.lock:
            self.idle_processes = [process for process in self.idle_processes if process.is_alive]
            return self.idle_processes.pop() if self.idle_processes else JobProcess()

    def release(self, process: JobProcess) -> None:
        with self.lock:
            if self.is_closed or len(self.idle_processes) >= self.MAX_IDLE_PROCESSES:
                process.kill()
            else:
                self.idle_processes.append(process)

    def ensure_idle_process(self) -> None:
        with self.lock:
            if not self.idle_processes and not self.is_closed:
                self.idle_processes.append(JobProcess())

    def close(self) -> None:
        with self.lock:
            self.is_closed = True
            for process in self.idle_processes:
                process.kill()
