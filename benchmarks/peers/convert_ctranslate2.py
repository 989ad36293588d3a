"""Write a generator as a CTranslate2 model: `convert_ctranslate2.py GENERATOR MODEL`."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import TransformerSpec
from safetensors.numpy import load_file

SPECIALS = ["<pad>", "<unk>", "<s>", "</s>"]
Weights = dict[str, np.ndarray]


def sinusoids(length: int, width: int) -> np.ndarray:
    angles = np.arange(length)[:, None] / 10000 ** (np.arange(0, width, 2) / width)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(length, width).astype("f4")


def fill_layer(layer: Any, weights: Weights, prefix: str) -> None:
    def joined(part: str, *names: str) -> np.ndarray:
        return np.concatenate([weights[f"{prefix}.{name}.{part}"] for name in names])

    def linear(spec: Any, *names: str) -> None:
        spec.weight, spec.bias = joined("weight", *names), joined("bias", *names)

    def norm(block: Any, name: str) -> None:
        block.layer_norm.gamma, block.layer_norm.beta = joined("weight", name), joined("bias", name)

    linear(layer.self_attention.linear[0], "attention.query", "attention.key_value")
    linear(layer.self_attention.linear[1], "attention.output")
    norm(layer.self_attention, "attention_norm")
    linear(layer.ffn.linear_0, "expand")
    linear(layer.ffn.linear_1, "contract")
    norm(layer.ffn, "feed_forward_norm")
    if prefix.startswith("decoder"):
        for spec, name in zip(
            layer.attention.linear, ("query", "key_value", "output"), strict=True
        ):
            linear(spec, f"cross.{name}")
        norm(layer.attention, "cross_norm")


def main(generator: Path, model: Path) -> None:
    shape = json.loads((generator / "network.json").read_bytes())
    weights = {k: v.astype("f4") for k, v in load_file(generator / "model.safetensors").items()}
    spec = TransformerSpec.from_config(shape["layers"], shape["heads"], pre_norm=False)
    table = weights["embedding.weight"]
    widened = table * shape["dimensions"] ** 0.5 @ weights["widen.weight"].T
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = widened
    for name, side in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        side.scale_embeddings = False
        side.position_encodings.encodings = sinusoids(256, shape["width"])
        for at, layer in enumerate(side.layer):
            fill_layer(layer, weights, f"{name}.{at}")
    output, bias = weights["output.weight"], weights["output.bias"]
    if shape["tie_output"]:
        output, bias = table @ output, table @ bias + weights["output_bias"]
    spec.decoder.projection.weight, spec.decoder.projection.bias = output, bias
    words = SPECIALS + [str(at) for at in range(len(SPECIALS), len(table))]
    spec.register_source_vocabulary(words)
    spec.register_target_vocabulary(words)
    spec.validate()
    spec.optimize()  # stays fp32, and is quantised as it is loaded
    model.mkdir()
    spec.save(str(model))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
