"""Late interaction: two texts match as far as each token finds a partner in the other."""

from typing import NamedTuple

import torch
from torch import Tensor

from .device import places_of


class Tokens(NamedTuple):
    """The tokens of several texts, end to end."""

    directions: Tensor  # [tokens, dimensions], of unit length
    shares: Tensor  # [tokens]: each one's part in its text's weight
    owners: Tensor  # [tokens]: its text
    texts: int

    @classmethod
    def of(cls, vectors: Tensor, real: Tensor | None) -> "Tokens":
        """From [texts, length, dimensions], where a vector of zeros is padding."""
        weights = vectors.norm(dim=-1)
        places = places_of(weights > 0 if real is None else real, vectors.device)
        parts = vectors, weights, weights / weights.sum(1, keepdim=True)
        kept, norms, shares = (part.flatten(0, 1).index_select(0, places) for part in parts)
        return cls(kept / norms[:, None], shares, places // vectors.shape[1], len(vectors))


def late_interaction(left: Tensor, right: Tensor, *real: Tensor) -> Tensor:
    """[left texts, right texts]: how well their tokens find `partners`, both ways."""
    return torch.stack(partners(left, right, *real)).mean(0)


def partners(
    left: Tensor, right: Tensor, left_real: Tensor | None = None, right_real: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The weighted mean of each token's best cosine: for the left's tokens, and the right's.

    Masks of the real tokens, on the CPU, spare it a wait for a GPU.
    """
    with torch.autocast(left.device.type, enabled=False):
        one, other = Tokens.of(left, left_real), Tokens.of(right, right_real)
        cosines = one.directions @ other.directions.T
        return best_partners(cosines, one, other), best_partners(cosines.T, other, one).T


def best_partners(cosines: Tensor, seeking: Tokens, sought: Tokens) -> Tensor:
    best = cosines.new_full((len(cosines), sought.texts), -1)
    best = best.scatter_reduce(1, sought.owners.expand_as(cosines), cosines, "amax")
    sums = best.new_zeros(seeking.texts, sought.texts)
    return sums.index_add(0, seeking.owners, best * seeking.shares[:, None])
