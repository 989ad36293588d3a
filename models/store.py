"""Networks by name, and their form on disk: `network.json` and `model.safetensors`."""

import json
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from .device import best_device
from .network import Network
from .ranker import Ranker
from .seq2seq import Seq2Seq
from .siamese import Siamese
from .transformer import Transformer

NETWORKS: dict[str, type[Network]] = {
    network.__name__: network for network in (Siamese, Transformer, Seq2Seq, Ranker)
}


def build_network(folder: Path) -> Network:
    """A new network of the shape that the folder describes."""
    shape = json.loads((folder / "network.json").read_bytes())
    return NETWORKS[shape.pop("kind")](**shape)


def load_network(folder: Path) -> Any:
    network = build_network(folder)
    network.load_state_dict(load_file(folder / "model.safetensors"))
    return network.to(best_device()).eval().requires_grad_(False)
