"""Work on several batches at once. One batch's Python then runs while another's networks do."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TypeVar

import torch

MAX_WORKERS = 4  # more would only wait for the interpreter

T = TypeVar("T")

cores_lock = Lock()  # one caller at a time may divide the cores among workers


def in_threads(work: Callable[[slice], Sequence[T]], count: int, size: int) -> list[T]:
    """The results for `count` items, from slices of `size` items. The workers share the cores."""
    slices = [slice(start, start + size) for start in range(0, count, size)]
    cores = torch.get_num_threads()
    workers = min(cores, len(slices), MAX_WORKERS)
    if workers < 2 or not cores_lock.acquire(blocking=False):
        return [result for each in slices for result in work(each)]
    try:
        with ThreadPoolExecutor(
            workers, "batch", torch.set_num_threads, (cores // workers,)
        ) as pool:
            return [result for results in pool.map(work, slices) for result in results]
    finally:
        torch.set_num_threads(cores)  # threads that start later take the last number set
        cores_lock.release()
