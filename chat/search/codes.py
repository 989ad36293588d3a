"""How a vector is stored: as its direction, with a byte for each dimension."""

import numpy as np
import torch

from ...models.int8 import to_bytes


def quantised(vectors: np.ndarray) -> np.ndarray:
    return to_bytes(torch.from_numpy(vectors))[0].numpy()


def lengths(codes: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nd,nd->n", codes, codes, dtype=np.float32)).clip(min=1)


def unit(codes: np.ndarray) -> np.ndarray:
    """The stored vectors again, of unit length."""
    vectors = codes.astype(np.float32)
    return vectors / lengths(vectors)[:, None]
