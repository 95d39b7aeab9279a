"""What a run asks of the machine: a compiler, threads, and a memory allocator that keeps up."""

import ctypes
import os
import platform
import shutil
import sysconfig
from pathlib import Path

import torch

MOST_THREADS = 8  # Beyond this, these networks' products are too small to share out.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def can_compile() -> bool:
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    return has_headers and shutil.which(os.environ.get("CXX", "g++")) is not None


def free_threads() -> int:
    """One for each core, or as OMP_NUM_THREADS says."""
    return min(torch.get_num_threads(), MOST_THREADS)


def keep_freed_memory() -> None:
    """By default glibc hands an update's temporaries back to the kernel, and the next update faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
