"""Token ids as flat arrays with offsets, and batches of them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

PAD, UNKNOWN, START, END = range(4)
SIDES = ("contexts", "responses")
INTEGERS = {"I32": "<i4", "I64": "<i8"}  # by their names in safetensors

POOL = 1000  # batches whose pairs are sorted together; a larger pool pads less and shuffles less


@dataclass(frozen=True)
class Sequences:
    ids: np.ndarray  # [tokens]
    offsets: np.ndarray  # [sequences + 1]

    @classmethod
    def of(cls, sequences: Iterable[Sequence[int]]) -> "Sequences":
        rows = list(sequences)
        offsets = np.cumsum([0, *map(len, rows)])
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def padded(self, rows: np.ndarray) -> np.ndarray:
        """[rows, longest], padded on the right."""
        starts, ends = self.offsets[rows, None], self.offsets[rows + 1, None]
        places = starts + np.arange((ends - starts).max())
        return np.where(places < ends, self.ids.take(places, mode="clip"), PAD).astype(np.int64)

    def by_length(self, size: int) -> list[np.ndarray]:
        """All rows, in batches of similar length."""
        return chunks(np.argsort(self.lengths, kind="stable"), size)


@dataclass(frozen=True)
class Pairs:
    contexts: Sequences
    responses: Sequences

    def __len__(self) -> int:
        return len(self.contexts)

    def save(self, path: Path) -> None:
        names = ((side, part) for side in SIDES for part in ("ids", "offsets"))
        save_file({f"{s}.{p}": getattr(getattr(self, s), p) for s, p in names}, path)

    @classmethod
    def load(cls, path: Path) -> "Pairs":
        """Map the file: only the rows in use are read, and a host's processes share them."""
        arrays = mapped_arrays(path)
        return cls(*(Sequences(arrays[f"{s}.ids"], arrays[f"{s}.offsets"]) for s in SIDES))

    def batches(self, size: int, seed: Sequence[int], sorted_sides: int) -> list[np.ndarray]:
        """One epoch's rows. The seed alone decides them, so a resumed run finds its place again."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(self))
        if sorted_sides:
            pools = chunks(order, size * POOL)
            order = np.concatenate([self.sorted(pool, size, sorted_sides) for pool in pools])
        batches = chunks(order, size)
        return [batches[at] for at in rng.permutation(len(batches))]

    def sorted(self, rows: np.ndarray, size: int, sides: int) -> np.ndarray:
        """Sort by context length and, for both sides, each band of that by response length."""
        rows = rows[np.argsort(self.contexts.lengths[rows], kind="stable")]
        if sides == 1:
            return rows
        band = np.arange(len(rows)) // (size * max(1, round((len(rows) / size) ** 0.5)))
        return rows[np.lexsort((self.responses.lengths[rows], band))]


def mapped_arrays(path: Path) -> dict[str, np.ndarray]:
    """A safetensors file's arrays, mapped. The library's own loader copies them."""
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")  # of the data, after the header
    return {
        name: content[start:][slice(*entry["data_offsets"])].view(INTEGERS[entry["dtype"]])
        for name, entry in json.loads(content[8:start].tobytes()).items()
    }


def chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
