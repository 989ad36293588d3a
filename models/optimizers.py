"""AdamW, and Muon, which learns more from each step."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from .budget import Budget
from .device import has_bf16

MOMENTUM = 0.9
ITERATIONS = 3  # each costs a tenth of a small network's step on a CPU
QUINTIC = (3.4445, -4.7750, 2.0315)  # a polynomial that pulls small singular values up to about 1


def optimizers_for(network: nn.Module, budget: Budget) -> list[Optimizer]:
    """The budget's optimiser. Muon takes the weight matrices, and leaves the rest to AdamW."""
    rates: dict[str, Any] = {"lr": budget.learning_rate, "weight_decay": budget.weight_decay}
    if budget.optimizer == "adamw":
        return [AdamW(network.parameters(), **rates, fused=True)]
    tables = [part.weight for part in network.modules() if isinstance(part, nn.Embedding)]
    vectors = [weight for weight in network.parameters() if weight.ndim < 2]
    others = {*tables, *vectors}
    matrices = [weight for weight in network.parameters() if weight not in others]
    groups: list[dict[str, Any]] = [{"params": tables}, {"params": vectors, "weight_decay": 0}]
    return [AdamW(groups, **rates, betas=(0.9, 0.99), fused=True), Muon(matrices, rates)]


class Muon(Optimizer):
    """Nesterov momentum, with each matrix's update orthogonalised and scaled to AdamW's size.

    Torch's own always computes in bf16, which is very slow on a CPU that has to emulate it.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)  # matrices of one shape share each product
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for shape, weights in by_shape.items():
                updates = orthogonalised(torch.stack([*map(self.look_ahead, weights)]))
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(update, alpha=group["lr"] * 0.2 * max(shape) ** 0.5)

    def look_ahead(self, weight: Any) -> Tensor:
        """Add the weight's gradient to its momentum, and return Nesterov's blend of the two."""
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
        blend = weight.grad.lerp_(state["momentum"], MOMENTUM)
        return blend.bfloat16() if has_bf16(weight.device) else blend


def orthogonalised(matrices: Tensor) -> Tensor:
    """[count, rows, columns], with singular values brought near to 1 by Newton-Schulz iteration."""
    a, b, c = QUINTIC
    x = matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp(min=1e-7)
    tall = x.shape[1] > x.shape[2]
    for _ in range(ITERATIONS):
        gram = x.mT @ x if tall else x @ x.mT  # the smaller of the two
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, *((x, factor) if tall else (factor, x)), beta=a)
    return x
