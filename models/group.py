"""Training in several processes, as `torchrun` starts them. Each computes a share of each batch."""

import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor

from .budget import JobError
from .device import on_device


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Be one of torchrun's processes, if it started this one."""
    if not dist.is_torchelastic_launched():
        yield
        return
    gpus = torch.cuda.device_count() if device.type == "cuda" else 0
    if gpus:
        if int(os.environ["LOCAL_WORLD_SIZE"]) > gpus:
            raise JobError(f"{platform.node()} has {gpus} GPUs. Set cluster.processes to that")
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    backend = "nccl" if gpus else "gloo"
    store, own, processes = next(dist.rendezvous("env://"))
    if store.compare_set("backend", "", backend).decode() != backend:
        raise JobError("only some hosts have a GPU. Mend the others, or leave them out")
    dist.init_process_group(backend, store=store, rank=own, world_size=processes)
    yield
    dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def data_parallel(compute: Callable[..., Tensor], *sides: Tensor) -> Tensor:
    """`compute(*sides)`, a result for each row. Gradients flow through this process's rows only.

    Every process gets every result, so in-batch negatives come from the whole batch.
    """
    if size() == 1:
        return compute(*sides)
    count = len(sides[0])
    mine = torch.arange(count)[rank() :: size()]
    # A process left without a row still runs the network: the others wait for its gradients.
    own = compute(*(side[mine] if len(mine) else side[:1] for side in sides))[: len(mine)]
    mine = on_device(mine, own.device)
    others = own.new_zeros(count, *own.shape[1:]).index_copy(0, mine, own.detach())
    dist.all_reduce(others)
    return others.index_copy(0, mine, own)
