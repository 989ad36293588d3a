"""How many stages run side by side, and what each is given.

Overlap changes no result: a stage has as many threads beside others as it has alone.
"""

from ...settings import Settings
from .cores import cores
from .device import gpu_ids

CORES_EACH = 4
MOST = 3  # a run has three networks to train


def lanes(settings: Settings) -> list[dict[str, str]]:
    """For each stage that may run at once, the environment of the processes that it starts."""
    cluster, gpus = settings.cluster, gpu_ids(settings.device)
    count = cluster.stages_at_once or min(len(gpus) or cores() // CORES_EACH, MOST)
    if count <= 1 or cluster.hosts or cluster.processes > 1:  # one training has every GPU
        return [{}]
    return [
        {"CUDA_VISIBLE_DEVICES": gpus[lane % len(gpus)]} if gpus else {} for lane in range(count)
    ]
