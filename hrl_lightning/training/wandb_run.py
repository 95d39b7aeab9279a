"""Opens a W&B run without ever prompting or hanging."""

import logging
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from hrl_lightning.errors import ConfigError
from hrl_lightning.options import Positive

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class WandbOptions:
    """Where a run goes in W&B. W&B's own environment variables fill in what is left null.

    Args:
        project: The project; hrl_lightning by default.
        entity: The user or team.
        name: The run's name; its folder's by default.
        group: Groups runs, such as the seeds of one config.
        tags: Labels for the run.
        mode: By default online if you are logged in, and offline if not.
        timeout: Seconds to wait for the server, at the start and at the end.
    """

    project: str | None = None
    entity: str | None = None
    name: str | None = None
    group: str | None = None
    tags: list[str] = field(default_factory=list)
    mode: Literal["online", "offline", "disabled"] | None = None
    timeout: Positive = 30.0


def sweep_trial() -> tuple[str, str] | None:
    """The sweep's id and this trial's, under `wandb agent`."""
    sweep, trial = os.environ.get("WANDB_SWEEP_ID"), os.environ.get("WANDB_RUN_ID")
    return (sweep, trial) if sweep and trial else None


def open_run(options: WandbOptions, folder: Path, run_id: str, config: dict[str, Any]) -> Any:
    """The W&B run with this id, or None if W&B is disabled."""
    mode = options.mode or os.environ.get("WANDB_MODE")
    if mode == "disabled":
        return None
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb  # After those, which it reads on import.

    def start(online: bool) -> Any:
        run = wandb.init(
            mode="online" if online else "offline",
            id=run_id,
            resume="allow" if online else None,
            dir=folder,
            project=options.project or os.environ.get("WANDB_PROJECT", "hrl_lightning"),
            entity=options.entity,
            name=options.name or os.environ.get("WANDB_NAME") or (None if sweep_trial() else folder.name),
            group=options.group,
            tags=options.tags or None,
            config=config,
            allow_val_change=True,
            settings=wandb.Settings(console="off", init_timeout=options.timeout, finish_timeout=options.timeout),
        )
        run.define_metric("*", step_metric="env_steps")
        return run

    reason = "as asked"
    if mode != "offline" and not wandb.setup().settings._offline:
        reason = "since there is no login"
        try:
            if wandb.login(prompt=False, verify=False):
                run = start(online=True)
                log.info(f"W&B: {run.url}")
                return run
        except wandb.Error as error:
            reason = f"since the server did not take the run ({str(error).partition('.')[0]})"
            wandb.teardown()
    try:
        run = start(online=False)
    except (wandb.Error, ValueError) as error:
        raise ConfigError(f"wandb: {error}") from error
    log.info(f"W&B logs offline, {reason}. To upload later: wandb sync {shlex.quote(str(folder))}/wandb/offline-run-*")
    return run


def requeue_trial(run: Any) -> None:
    """Ask the sweep to hand this trial out again, unless the signal was the sweep's own early termination."""
    import wandb

    query = """query RunStoppedStatus($entityName: String, $projectName: String, $runId: String!) {
        project(name: $projectName, entityName: $entityName) { run(name: $runId) { stopped } } }"""
    variables = {"entityName": run.entity, "projectName": run.project, "runId": run.id}
    try:
        answer: Any = wandb.Api(timeout=5)._service_api.execute_graphql(query, variables)
        stopped = answer["project"]["run"]["stopped"]
    except Exception:  # The API is private; in doubt, a repeated trial is better than a lost one.
        stopped = False
    if not stopped:
        run.mark_preempting()
