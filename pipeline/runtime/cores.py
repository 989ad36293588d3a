"""The cores that this process is granted, and how it shares them with other processes."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
AUTOGROUP = Path("/proc/self/autogroup")
# How long an idle OpenMP thread spins before it sleeps, in GNU's runtime and in LLVM's. Their
# defaults are many milliseconds, spent on the very core that the awaited thread needs. A thousand
# turns take some 30 microseconds, which is about what a sleep would cost.
BRIEF_SPIN = {"GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}


def cores() -> int:
    """How many cores may be used: the affinity's, or fewer under a container's or service's quota.

    joblib has such a count, but importing it starts numpy's threads before they can be limited.
    """
    return min([visible_cores(), *map(math.ceil, quotas())])


def visible_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def quotas() -> Iterator[float]:
    """The CPU limits, in cores, of this process's control group and of those above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            root, names = CGROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, names = CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                words = " ".join((root / folder / name).read_text() for name in names).split()
                quota, period = map(int, words)
                if quota > 0:
                    yield quota / period


def thread_variables() -> dict[str, str]:
    """What torch, FAISS and numpy should find in the environment, where the user has not chosen."""
    variables: dict[str, str] = {}
    if not os.environ.keys() & {"OMP_WAIT_POLICY", *BRIEF_SPIN}:
        variables |= BRIEF_SPIN
    if "OMP_NUM_THREADS" not in os.environ and (granted := cores()) < visible_cores():
        variables["OMP_NUM_THREADS"] = str(granted)  # they would start one for each that they see
    return variables


def lower_priority(niceness: int) -> None:
    """Have this process's group, and all that it starts, give way to other work."""
    import psutil

    niceness = max(niceness, os.getpriority(os.PRIO_PROCESS, 0))
    with suppress(OSError):
        os.setpriority(os.PRIO_PGRP, 0, niceness)
        # Linux shares the cores among sessions first, so the session needs the niceness too.
        # One with a terminal is the user's, and would stay slow after the run.
        if not psutil.Process().terminal():
            AUTOGROUP.write_text(str(niceness))
