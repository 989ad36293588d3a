"""The commands that train a job: one plain process, or torchrun on each host."""

import shlex
import sys
from pathlib import Path

from ...settings.cluster import ClusterSettings
from ..runtime.ports import HOST, free_port

PYTHON = [sys.executable, "-P", "-m"]
SSH = ["ssh", "-oBatchMode=yes", "-oConnectTimeout=15", "-oServerAliveInterval=15"]
# Runs its arguments until its input closes. A remote command otherwise outlives its ssh.
UNTIL_INPUT_CLOSES = [
    "sh",
    "-c",
    'exec 3<&0; "$@" & job=$!; (cat <&3; kill $job) >/dev/null 2>&1 & wait $job',
    "-",
]

TRAINER = "huiying.models.train"


def training_commands(job: Path, cluster: ClusterSettings, device: str) -> list[list[str]]:
    """This machine's command, then one for each other host."""
    trainer = [TRAINER, f"--device={device}", str(job)]
    hosts = cluster.hosts or [HOST]
    if len(hosts) * cluster.processes == 1:
        return [[*PYTHON, *trainer]]
    torchrun = [
        *(*PYTHON, "torch.distributed.run"),
        *(f"--nnodes={len(hosts)}", f"--nproc-per-node={cluster.processes}"),
        *(f"--master-addr={hosts[0]}", f"--master-port={cluster.port or free_port()}"),
    ]
    local, *remote = (
        [*torchrun, f"--node-rank={rank}", "--no-python", *PYTHON, *trainer]
        for rank in range(len(hosts))
    )
    others = zip(hosts[1:], remote, strict=True)
    return [
        local,
        *([*SSH, host, shlex.join(UNTIL_INPUT_CLOSES + command)] for host, command in others),
    ]
