"""The commands that train a job: one plain process, or torchrun on each host."""

import shlex
import sys
from pathlib import Path

from ...settings.cluster import ClusterSettings
from ..runtime.ports import HOST, free_port
from ..runtime.watchdog import guarded

PYTHON = [sys.executable, "-P", "-m"]
SSH = ["ssh", "-oBatchMode=yes", "-oConnectTimeout=15", "-oServerAliveInterval=15"]

TRAINER = "huiying.models.train"


def training_commands(job: Path, cluster: ClusterSettings, device: str) -> list[list[str]]:
    """This machine's command, then one for each other host."""
    trainer = [TRAINER, f"--device={device}", str(job)]
    hosts = cluster.hosts or [HOST]
    if len(hosts) * cluster.processes == 1:
        return [guarded([*PYTHON, *trainer])]
    torchrun = [
        *(*PYTHON, "torch.distributed.run"),
        *(f"--nnodes={len(hosts)}", f"--nproc-per-node={cluster.processes}"),
        *(f"--master-addr={hosts[0]}", f"--master-port={cluster.port or free_port()}"),
    ]
    local, *remote = (
        guarded([*torchrun, f"--node-rank={rank}", "--no-python", *PYTHON, *trainer])
        for rank in range(len(hosts))
    )
    others = zip(hosts[1:], remote, strict=True)
    return [local, *([*SSH, host, shlex.join(command)] for host, command in others)]
