"""Arrays that are used straight from their files, so that they load at once and are shared."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

# Windows cannot delete a mapped file, and `forget` must delete a release that is being served.
MAPPED = sys.platform != "win32"


def file_buffer(path: Path) -> pa.Buffer:
    with (pa.memory_map if MAPPED else pa.OSFile)(str(path)) as stream:
        return stream.read_buffer()


def write_arrays(path: Path, **arrays: pa.Array | np.ndarray) -> None:
    """An Arrow IPC file of one row, which holds each array as a list, whatever its length."""
    lists = {name: pa.LargeListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()}
    batch = pa.record_batch(lists)
    path.parent.mkdir(exist_ok=True)
    with pa.ipc.new_file(str(path), batch.schema) as writer:
        writer.write_batch(batch)


def read_arrays(path: Path) -> dict[str, pa.Array]:
    batch = pa.ipc.open_file(file_buffer(path)).get_batch(0)
    return {name: batch[name].values for name in batch.schema.names}


def read_matrix(path: Path) -> np.ndarray:
    """An .npy file. Mapped copy-on-write, since torch takes no read-only array."""
    return np.asarray(np.load(path, mmap_mode="c" if MAPPED else None))
