"""The cores and memory that this process was given, by the machine, a container or SLURM."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def given_cores() -> int:
    machine = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    slurm = _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE") or math.inf
    return math.ceil(min(machine, slurm, _group_cores()))


def given_memory_bytes() -> float:
    """Infinite where the system does not say."""
    slurm_mb = _variable("SLURM_MEM_PER_NODE") or _variable("SLURM_MEM_PER_CPU") * given_cores()
    limits = [slurm_mb * 2**20 or math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for group in _groups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


@cache
def _group_cores() -> float:
    shares = [math.inf]
    for group in _groups("cpu"):
        match _numbers(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                shares.append(quota / period)
    return min(shares)


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups, of either version, and those above them, whose limits hold too."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (_GROUPS / controllers / each for each in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """Leaves out "max" and -1, which mean no limit."""
    words = []
    for file in files:
        with suppress(OSError):
            words += file.read_text().split()
    return [int(word) for word in words if word.isdecimal()]


def _variable(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0
