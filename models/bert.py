"""BERT's weights, under the names that `EncoderLayer` gives them."""

from collections.abc import Mapping

import torch
from torch import Tensor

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
