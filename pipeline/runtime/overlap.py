"""How many stages run side by side, and what each is given.

Overlap changes no result: a stage has as many threads beside others as it has alone.
"""

import os

from ...settings import Settings
from .device import gpu_ids

CORES_EACH = 4
MOST = 3  # a run has three networks to train


def lanes(settings: Settings) -> list[dict[str, str]]:
    """For each stage that may run at once, the environment of the processes that it starts."""
    cluster, gpus = settings.cluster, gpu_ids(settings.device)
    count = cluster.stages_at_once or min(len(gpus) or cores() // CORES_EACH, MOST)
    if count <= 1 or cluster.hosts or cluster.processes > 1:  # one training has every GPU
        return [{}]
    passive = {"OMP_WAIT_POLICY": "PASSIVE"}  # or idle threads would spin on the others' cores
    return [
        passive | ({"CUDA_VISIBLE_DEVICES": gpus[lane % len(gpus)]} if gpus else {})
        for lane in range(count)
    ]


def cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine has."""
    if (count := os.cpu_count() or 1) < 2 * CORES_EACH:
        return count  # too few to share, so a cached run is spared the import
    from joblib import cpu_count

    return cpu_count()
