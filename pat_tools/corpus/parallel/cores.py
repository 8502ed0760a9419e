"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_cores() -> int:
    """The cores that affinity, every enclosing cgroup and Slurm all allow."""
    limits = [os.process_cpu_count() or 1]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    for files in _quota_files():
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


def _quota_files() -> Iterator[list[Path]]:
    """The files with a quota and its period, for this process's cgroup and each one above it."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = Path(path.lstrip("/"))
            for level in group, *group.parents:
                if not controllers:  # version 2
                    yield [CGROUPS / level / "cpu.max"]
                elif "cpu" in controllers.split(","):
                    for mount in "cpu", controllers:
                        yield [CGROUPS / mount / level / f"cpu.cfs_{name}_us" for name in ("quota", "period")]
