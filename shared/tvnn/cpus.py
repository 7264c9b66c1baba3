"""How many cores this process may use. In a container that is not the machine's count."""

import os
from pathlib import Path


def cpu_limit(root: Path = Path("/")) -> int:
    """The smaller of the CPU affinity and the cgroup quota, rounded down, and at least 1."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min([visible or 1, *cgroup_quotas(root)])))


def cgroup_quotas(root: Path) -> list[float]:
    """The quota, in cores, of the process's control group and of each one above it."""
    quotas = []
    for line in read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, files = root / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            numbers = " ".join(read(mount / folder / file) for file in files).split()
            # No limit is "max" in cgroup v2, and -1 in v1.
            if len(numbers) == 2 and numbers[0].isdigit():
                quotas.append(int(numbers[0]) / int(numbers[1]))
    return quotas


def read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
