"""A few batches that stand for a whole epoch, as each trainer would have batched it.

Left to batch a few thousand pairs themselves, all would pad far more than in a real run.
"""

import numpy as np
import torch

from huiying.models.sequences import Pairs, chunks

from .jobs import BATCH, Pair, pair_at


def quantiles(costs: np.ndarray, count: int) -> np.ndarray:
    return costs.argsort(kind="stable")[((np.arange(count) + 0.5) / count * len(costs)).astype(int)]


def typical(pairs: Pairs, batches: list[np.ndarray], count: int) -> list[list[Pair]]:
    """Some of an epoch's batches, spread evenly from its cheapest to its dearest."""
    batches = [rows for rows in batches if len(rows) == BATCH]
    contexts, responses = pairs.contexts.lengths, pairs.responses.lengths
    # A reply's token meets about twice as many weights as a context's.
    costs = np.array([contexts[rows].max() + 2 * responses[rows].max() for rows in batches])
    return [[pair_at(pairs, row) for row in batches[at]] for at in quantiles(costs, count)]


def grouped_batches(pairs: Pairs, rows: np.ndarray, count: int) -> list[list[Pair]]:
    """From the sampler behind the Trainer's `group_by_length`, which looks at contexts only."""
    from transformers.trainer_pt_utils import get_length_grouped_indices

    lengths, seeded = pairs.contexts.lengths[rows].tolist(), torch.Generator().manual_seed(0)
    order = get_length_grouped_indices(lengths, BATCH, generator=seeded)
    return typical(pairs, chunks(rows[order], BATCH), count)


def random_batches(pairs: Pairs, rows: np.ndarray, count: int) -> list[list[Pair]]:
    return typical(pairs, chunks(rows, BATCH), count)


def even_batches(pairs: Pairs, rows: np.ndarray, count: int) -> list[list[Pair]]:
    """Batches that need no padding, from the corpus's cheapest lengths to its dearest.

    eole sorts a quarter of a million pairs at a time by both lengths, and so hardly pads.
    Where too few pairs have just the lengths wanted, the next longer ones are cut to them.
    """
    lengths = np.stack([pairs.contexts.lengths, pairs.responses.lengths], axis=1)
    batches = []
    for wanted in lengths[rows[quantiles(lengths[rows] @ [1, 2], count)]]:
        spare = lengths[rows] - wanted
        batch, used = {}, []
        for at in np.where(spare < 0, -1000 * spare, spare).sum(1).argsort(kind="stable"):
            context, response = pair_at(pairs, rows[at])
            context = context[: wanted[0]]
            if context.tobytes() not in batch:  # eole would drop a context's repeats
                batch[context.tobytes()] = (
                    context,
                    np.r_[response[:-1][: wanted[1] - 1], response[-1]],
                )
                used.append(at)
            if len(batch) == BATCH:
                break
        batches.append([*batch.values()])
        rows = np.delete(rows, used)
    return batches
