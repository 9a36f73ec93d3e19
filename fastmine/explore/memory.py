"""Refusing a matrix that would not fit, before any work is spent on it."""

import math
import os
from pathlib import Path

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> float:
    """Bytes. Windows needs no figure, because there too large an allocation fails at once."""
    if not hasattr(os, "sysconf"):
        return math.inf
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    return total if limit == "max" else min(total, int(limit))


def check_memory(size: int, job: str, remedy: str) -> None:
    """Raise if a job needs more than half of the memory. Small jobs are not worth asking about."""
    if size > 1 << 26 and size > (total := machine_memory()) / 2:
        raise ValueError(
            f"{job} needs {size / 1e9:,.1f} GB, more than half of the {total / 1e9:,.1f} GB of "
            f"memory here: {remedy}"
        )
