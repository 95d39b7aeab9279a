"""How much memory this process may use."""

from pathlib import Path

import psutil


def memory_limit() -> int:
    """The machine's memory in bytes, or less under a control group, as in a container or a Slurm job."""
    limits = [psutil.virtual_memory().total]
    membership = Path("/proc/self/cgroup")
    if membership.exists():
        group = Path("/sys/fs/cgroup" + membership.read_text().strip().rpartition(":")[2])
        files = [folder / "memory.max" for folder in (group, *group.parents)]
        limits += [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
    return min(limits)
