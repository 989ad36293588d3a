"""Start a `Ranker` from BERT: its weights under our names, and a last layer that suits them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .ranker import CONTEXT, Ranker
from .sequences import PAD, Sequences

PROJECTION_SIZE = 0.01  # of a weight. The output is normalised, so this only sets its pace.

LAYER_NAMES = {
    "attention.query": ["attention.self.query"],
    "attention.key_value": ["attention.self.key", "attention.self.value"],
    "attention.output": ["attention.output.dense"],
    "attention_norm": ["attention.output.LayerNorm"],
    "expand": ["intermediate.dense"],
    "contract": ["output.dense"],
    "feed_forward_norm": ["output.LayerNorm"],
}


def layer_weights(bert: Mapping[str, Tensor], layers: int) -> dict[str, Tensor]:
    """The weights of the embeddings' `norm`, and of the first `layers`."""
    weights = {}
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = bert[f"embeddings.LayerNorm.{kind}"]
        for layer in range(layers):
            for ours, theirs in LAYER_NAMES.items():
                parts = [bert[f"encoder.layer.{layer}.{name}.{kind}"] for name in theirs]
                joined = torch.cat(parts) if len(parts) > 1 else parts[0]
                weights[f"layers.{layer}.{ours}.{kind}"] = joined
    return weights


@torch.no_grad()
def starting_projection(
    shape: Mapping[str, Any], initial: Mapping[str, np.ndarray], texts: Sequences
) -> dict[str, np.ndarray]:
    """The principal components of these texts' token states, half whitened.

    BERT's states lie in a narrow cone, so under a random projection all texts would start alike.
    """
    ranker = Ranker(**{name: size for name, size in shape.items() if name != "kind"}).eval()
    ranker.project = nn.Identity()  # type: ignore[assignment]
    ranker.load_state_dict({name: torch.from_numpy(array) for name, array in initial.items()})
    tokens = torch.from_numpy(texts.padded(np.arange(len(texts))))
    states = ranker.token_vectors(tokens, CONTEXT)[tokens != PAD]
    variances, axes = torch.linalg.eigh(states.T.cov())
    # Where there are more dimensions than components, they repeat.
    kept = -1 - torch.arange(shape["dimensions"]) % len(axes)
    weight = (axes[:, kept] / variances[kept].clamp(min=1e-3 * variances[-1]) ** 0.25).T
    weight = (weight * PROJECTION_SIZE / weight.std()).contiguous()
    return {"project.weight": weight.numpy(), "project.bias": (-weight @ states.mean(0)).numpy()}
