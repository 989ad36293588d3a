"""Networks by name, and their form on disk: `network.json` and `model.safetensors`."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch.overrides import TorchFunctionMode

from .network import Network
from .ranker import Ranker
from .seq2seq import Seq2Seq
from .siamese import Siamese
from .transformer import Transformer

NETWORKS: dict[str, type[Network]] = {
    network.__name__: network for network in (Siamese, Transformer, Seq2Seq, Ranker)
}


class Uninitialised(TorchFunctionMode):
    """A context that draws no starting weights. The meta device takes a second to import."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return kwargs["tensor"]
        return func(*args, **kwargs or {})


def build_network(folder: Path) -> Network:
    """A new network of the shape that the folder describes."""
    shape = json.loads((folder / "network.json").read_bytes())
    return NETWORKS[shape.pop("kind")](**shape)


def load_network(folder: Path, device: torch.device | str = "cpu") -> Any:
    """A trained network. On a CPU its weights stay mapped, so that processes share them."""
    with Uninitialised():
        network = build_network(folder)
    network.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
    return network.to(device).eval().requires_grad_(False)
