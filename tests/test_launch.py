import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from helpers import cli, fit, metrics, run, same, training_state, write_config

from hrl_lightning.agents import HIRO
from hrl_lightning.training.jobs import Job, run_locally

LAUNCH = [sys.executable, "-m", "hrl_lightning", "launch"]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_seeds_times_configs_and_a_second_launch_skips_them(capsys):
    launch = ["launch", "--config", write_config(), write_config(HIRO, "deep.yaml"), "--seeds", 1, 2, "--jobs", 2]
    assert cli(*launch, "--", "--model.total_steps=60") == 0
    for name in ("tiny", "deep"):
        for seed in (1, 2):
            config = yaml.safe_load(Path(f"runs/{name}/seed-{seed}/config.yaml").read_text())
            assert (config["seed_everything"], config["wandb"]["group"]) == (seed, name)
            assert metrics(f"runs/{name}/seed-{seed}")[-1]["env_steps"] == "60"
    capsys.readouterr()
    assert cli(*launch, "--", "--model.total_steps=60") == 0
    assert capsys.readouterr().out == "4 of 4 jobs have finished already.\n"
    assert cli("launch", "--config", "tiny.yaml", "--seeds", 1) == 1
    assert "holds another run" in capsys.readouterr().out


def test_concurrency_is_bounded_and_a_failure_stops_no_other_job():
    script = "echo + >> events; sleep 0.3; echo - >> events; exit $0"
    jobs = [Job(["sh", "-c", script, str(int(n == 0))], Path(f"{n}.log")) for n in range(5)]
    assert run_locally(jobs, 2) == jobs[:1]
    events = Path("events").read_text().split()
    assert len(events) == 10
    assert max(events[:n].count("+") - events[:n].count("-") for n in range(10)) == 2


def test_a_stopped_launch_saves_its_runs_and_goes_on():
    args = ["--config", write_config(total_steps=4000, eval_every=2000), "--seeds", "0"]
    launch = subprocess.Popen([*LAUNCH, *args])
    wait_for(lambda: metrics("runs/tiny/seed-0"))
    launch.terminate()
    assert launch.wait(60) == 128 + signal.SIGTERM
    assert 0 < training_state("runs/tiny/seed-0/last.ckpt")["env_steps"] < 4000
    assert cli("launch", *args) == fit("unbroken") == 0
    assert same(training_state("runs/tiny/seed-0/last.ckpt"), training_state("unbroken/last.ckpt"))


@pytest.mark.slurm
def test_slurm_jobs_resume_after_a_warning_and_after_a_requeue():
    assert shutil.which("sbatch"), "Start Slurm first: see tests/slurm.sh."
    write_config(total_steps=20_000, eval_every=10_000, log_every=500)
    args = ["--config", "tiny.yaml", "--seeds", "0", "1", "--slurm", "cpus_per_task=1", "time=30"]
    submitted = run(*LAUNCH, *args).stdout
    ids = [line.split()[1] for line in submitted.splitlines() if line.startswith("submitted")]
    folders = [Path(f"runs/tiny/seed-{seed}") for seed in (0, 1)]
    for folder, job, preempt in zip(folders, ids, [["scancel", "--signal=USR2"], ["scontrol", "requeue"]], strict=True):
        wait_for(lambda: metrics(folder))  # noqa: B023
        assert run(*preempt, job).returncode == 0

    def finished():
        for job in ids:
            run("scontrol", "update", f"jobid={job}", "starttime=now")  # Slurm holds a requeued job for two minutes.
        time.sleep(1)
        return all((folder / "finished").exists() for folder in folders)

    wait_for(finished, 400)
    for seed, folder in enumerate(folders):
        assert "from step" in (folder / "output.log").read_text()
        assert fit(f"unbroken-{seed}", "--seed_everything", seed) == 0
        assert same(training_state(folder / "last.ckpt"), training_state(f"unbroken-{seed}/last.ckpt"))
    assert run(*LAUNCH, *args).stdout == "2 of 2 jobs have finished already.\n"
