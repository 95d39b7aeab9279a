"""`launch`: run seeds × configs, or W&B sweep agents, on this machine or as a Slurm array."""

import argparse
import sys
from pathlib import Path

import yaml

from hrl_lightning.cli.configs import find_config
from hrl_lightning.errors import ConfigError, RunError
from hrl_lightning.training.jobs import Job, run_locally, submit


def main(args: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "hrl-lightning launch",
        description="Run seeds × configs, or W&B sweep agents. Run it again to resume what has not finished.",
        epilog="Arguments after -- go to every `fit`, or to every `wandb agent`.",
    )
    work = parser.add_mutually_exclusive_group(required=True)
    work.add_argument("--config", nargs="+", action="extend", help="Config files, or names of shipped ones.")
    work.add_argument("--sweep", metavar="ENTITY/PROJECT/ID", help="Start agents for this W&B sweep.")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="Seeds for each config.")
    parser.add_argument("--agents", type=int, default=1, help="How many sweep agents to start.")
    parser.add_argument("--jobs", type=int, help="The most to run at once: by default 1 here, and all on Slurm.")
    parser.add_argument("--root", type=Path, default=Path("runs"), help="Runs go in ROOT/CONFIG/seed-N.")
    parser.add_argument("--slurm", nargs="*", metavar="KEY=VALUE", help="Submit to Slurm, with submitit's settings.")
    split = args.index("--") if "--" in args else len(args)
    options, extra = parser.parse_args(args[:split]), args[split + 1 :]
    if options.agents < 1 or (options.jobs is not None and options.jobs < 1):
        raise ConfigError("--jobs and --agents take a number of 1 or more.")

    root = options.root.expanduser().resolve()
    if options.sweep:
        jobs = agent_jobs(options.sweep, options.agents, root, extra)
    else:
        jobs = fit_jobs(options.config, options.seeds, root, extra)
    waiting = [job for job in jobs if not job.finished]
    print(f"{len(jobs) - len(waiting)} of {len(jobs)} jobs have finished already.", flush=True)
    if waiting and options.slurm is not None:
        submit(waiting, root / "slurm", options.jobs, _settings(options.slurm))
    elif failed := run_locally(waiting, options.jobs or 1):
        raise RunError(f"{len(failed)} of {len(waiting)} jobs failed. See {', '.join(str(job.log) for job in failed)}.")


def fit_jobs(configs: list[str], seeds: list[int], root: Path, extra: list[str]) -> list[Job]:
    paths = [find_config(name).resolve() for name in configs]
    if len({path.stem for path in paths}) < len(paths):
        raise ConfigError("--config: two configs have the same name, and would share their folders.")
    for option in ("--seed_everything", "--trainer.default_root_dir", "--ckpt_path"):
        if any(arg.partition("=")[0] == option for arg in extra):
            raise ConfigError(f"{option} is set by launch itself. Use --seeds and --root.")
    jobs = []
    for path in paths:
        group = path.stem if root.name == "runs" else f"{root.name}/{path.stem}"
        for seed in dict.fromkeys(seeds):
            folder = root / path.stem / f"seed-{seed}"
            command = [sys.executable, "-m", "hrl_lightning", "fit", f"--config={path}", f"--seed_everything={seed}"]
            command += [f"--trainer.default_root_dir={folder}", f"--wandb.group={group}"]
            jobs.append(Job([*command, f"--wandb.name={group}/seed-{seed}", *extra], folder / "output.log", path))
    return jobs


def agent_jobs(sweep: str, count: int, root: Path, extra: list[str]) -> list[Job]:
    command = [sys.executable, "-m", "wandb", "agent", "--forward-signals", *extra, sweep]
    return [Job(command, root / f"sweep-{sweep.rpartition('/')[2]}" / f"agent-{n}.log") for n in range(count)]


def _settings(pairs: list[str]) -> dict[str, object]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise ConfigError(f"--slurm: expected KEY=VALUE, such as partition=cpu, got {malformed[0]!r}.")
    settings = dict(pair.split("=", 1) for pair in pairs)
    # Only these are read as YAML, which would take 1:30:00 for a number.
    structured = ("setup", "teardown", "srun_args", "additional_parameters", "exclusive", "use_srun")
    if not settings.get("time", "0").isdigit():
        raise ConfigError(f"--slurm: give the time in minutes, not as {settings['time']!r}.")
    return {k: yaml.safe_load(v) if k in structured else int(v) if v.isdigit() else v for k, v in settings.items()}
