"""Commands run as child processes, a few at a time on this machine or as a Slurm array."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hrl_lightning.errors import ConfigError, RunError
from hrl_lightning.training.signals import StopRequest


@dataclass(frozen=True)
class Job:
    """A command that resumes its own work when it is run again.

    One with a `config` leaves a `finished` file beside its log, and is skipped while neither has changed.
    """

    command: list[str]
    log: Path
    config: Path | None = None

    @property
    def finished(self) -> bool:
        marker = self.log.with_name("finished")
        return self.config is not None and marker.exists() and marker.read_bytes() == self._identity(self.config)

    def _identity(self, config: Path) -> bytes:
        return f"{self.command[1:]}\n".encode() + config.read_bytes()

    def start(self, alone: bool) -> subprocess.Popen[bytes]:
        # A sweep's trials run the `python` that is first on the path.
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"}
        if not alone:
            env.setdefault("OMP_NUM_THREADS", "1")  # Runs that each took every core would stall one another.
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            with self.log.open("ab") as log:
                return subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
        except OSError as error:
            raise RunError(f"Cannot start the job that logs to {self.log}: {error.strerror}.") from error

    def mark_finished(self) -> None:
        if self.config:
            self.log.with_name("finished").write_bytes(self._identity(self.config))

    def __call__(self) -> None:
        """The body of a Slurm job."""
        try:
            if run_locally([self], 1):
                raise RunError(f"The job failed. See {self.log}.")
        except SystemExit as stopped:
            # The run is saved. On its warning, submitit requeues the job; on SIGTERM, Slurm decides.
            signal.raise_signal(int(str(stopped.code)) - 128)
            while True:
                signal.pause()

    def checkpoint(self) -> Any:
        """What submitit runs after a requeue: the same command."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def run_locally(jobs: list[Job], limit: int) -> list[Job]:
    """Run the jobs and return those that failed. On a signal, let the running ones save, and exit."""
    waiting, failed = list(jobs), []
    running: dict[subprocess.Popen[bytes], Job] = {}
    stop = StopRequest()
    stop.listen()
    try:
        while (waiting or running) and not stop.received:
            while waiting and len(running) < limit:
                job = waiting.pop(0)
                running[job.start(alone=min(limit, len(jobs)) == 1)] = job
                print(f"started   {job.log}", flush=True)
            time.sleep(0.1)
            for process in [process for process in running if process.poll() is not None]:
                job = running.pop(process)
                if process.returncode:
                    failed.append(job)
                    print(f"failed    {job.log}: {_last_line(job.log)}", flush=True)
                else:
                    job.mark_finished()
                    print(f"finished  {job.log}", flush=True)
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.wait()
        stop.stop_listening()
    if stop.received:
        print("Stopped. Run the same command to go on.", flush=True)
        raise SystemExit(128 + stop.received)
    return failed


def _last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]


def submit(jobs: list[Job], folder: Path, limit: int | None, settings: dict[str, object]) -> None:
    try:
        import submitit
    except ImportError as error:
        raise ConfigError('--slurm needs submitit: in the checkout, run pip install ".[slurm]".') from error
    defaults: dict[str, Any] = {"job_name": "hrl_lightning", "time": 60, "cpus_per_task": 2}
    try:
        executor = submitit.SlurmExecutor(folder, max_num_timeout=1000)
        executor.update_parameters(**defaults | {"array_parallelism": limit or len(jobs)} | settings)
        submitted = executor.submit_array(jobs)
    except (RuntimeError, ValueError) as error:
        raise ConfigError(f"--slurm: {error}") from error
    for job, handle in zip(jobs, submitted, strict=True):
        print(f"submitted {handle.job_id}  {job.log}")
