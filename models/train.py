"""The one training loop: `python -m huiying.models.train [--device auto|cpu|cuda] JOB`.

The job folder holds `network.json` (the shape), `training.json` (the budget), token ids in
`train.safetensors` and `valid.safetensors`, and starting weights in `initial.safetensors`.
Training adds `model.safetensors` and `history.json`, and prints its progress as JSON lines.
Under `torchrun -m huiying.models.train JOB` the processes share each batch, and the first writes.
"""

import argparse
import json
import math
import platform
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from . import group
from .budget import Budget, JobError
from .checkpoint import load_checkpoint, remove_checkpoints, save_checkpoint
from .device import NoGpuError, best_device, mixed_precision
from .network import Generator, Network
from .optimizers import optimizers_for
from .sequences import Pairs
from .store import build_network

CHECKPOINT_SECONDS = 60
CHECKPOINT_SHARE = 0.02  # of the time, at most: a large network's checkpoint is over a gigabyte
REPORT_SECONDS = 1
CAUSES: dict[type, str] = {
    torch.OutOfMemoryError: "the GPU ran out of memory. Free it of other programs, lower the "
    "network's batch_size, or share each batch among more GPUs with cluster.processes",
    NoGpuError: f"{platform.node()} has no usable GPU. `huiying doctor` there says why",
}


@dataclass
class History:
    """A job's `history.json`. Losses are means: per token for generators, per pair for encoders."""

    step: int = 0
    steps_per_epoch: int = 0
    seconds: float = 0
    device: str = ""
    best_step: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)  # a row for each validation
    recent_loss: float = 0  # summed since the last validation
    recent_units: int = 0


class Loss(nn.Module):
    """A network's loss as a module, since DistributedDataParallel only watches `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, contexts: torch.Tensor, responses: torch.Tensor) -> torch.Tensor:
        return self.network.loss(contexts, responses)


class Trainer:
    def __init__(self, job: Path, device: str = "auto") -> None:
        self.job = job
        self.budget = budget = Budget(**json.loads((job / "training.json").read_bytes()))
        self.train = Pairs.load(job / "train.safetensors")
        self.valid = Pairs.load(job / "valid.safetensors")
        self.device = best_device(device)
        torch.manual_seed(budget.seed)
        network = build_network(job)
        network.load_state_dict(network.state_dict() | load_file(job / "initial.safetensors"))
        self.network = network.to(self.device)
        self.summed_loss: nn.Module = Loss(network)
        if group.size() > 1:
            self.summed_loss = DistributedDataParallel(self.summed_loss)
        self.optimizers = optimizers_for(network, budget)
        per_epoch = math.ceil(len(self.train) / budget.batch_size)
        self.steps = min(budget.steps, budget.epochs * per_epoch)
        self.history = History(steps_per_epoch=per_epoch, device=self.device.type)
        self.best: dict[str, torch.Tensor] = {}
        self.recent_loss = torch.zeros((), device=self.device)  # on the device: no wait per step

    def run(self) -> None:
        self.resume()
        history = self.history
        self.report()
        torch.cuda.manual_seed(self.seed())  # only once: it makes cuDNN rebuild its dropout state
        reported = clock = time.monotonic()
        saved = affordable = clock
        for rows in self.batches():
            self.step(rows)
            now = time.monotonic()
            history.seconds += now - clock
            validating = history.step % self.budget.validate_every == 0
            if validating or history.step == self.steps:
                self.validate()
            due = validating or now - saved > CHECKPOINT_SECONDS
            if due and now > affordable and history.step < self.steps:
                saved = time.monotonic()
                self.checkpoint()
                affordable = saved + (time.monotonic() - saved) / CHECKPOINT_SHARE
            if now - reported > REPORT_SECONDS:
                self.report()
                reported = now
            clock = time.monotonic()
        if group.rank() == 0:
            save_file(self.best, self.job / "model.safetensors")
            (self.job / "history.json").write_text(json.dumps(asdict(history)), encoding="utf-8")
            remove_checkpoints(self.job)

    def batches(self) -> Iterator[np.ndarray]:
        """The batches still to come, until the budget or the patience is spent."""
        budget, history = self.budget, self.history
        while True:
            epoch, done = divmod(history.step, history.steps_per_epoch)
            plan = self.train.batches(
                budget.batch_size, (budget.seed, epoch), self.network.sorted_sides
            )
            for rows in plan[done:]:
                stale = history.step - history.best_step >= budget.patience * budget.validate_every
                if stale or history.step >= self.steps:
                    return
                yield rows

    def loss(self, pairs: Pairs, rows: np.ndarray) -> tuple[torch.Tensor, int]:
        sides = pairs.contexts.padded(rows), pairs.responses.padded(rows)
        with mixed_precision(self.device):
            loss = self.summed_loss(*map(torch.from_numpy, sides))
        return loss, self.network.units(np.count_nonzero(sides[1], axis=1))

    def learning_rate(self) -> float:
        budget, step = self.budget, self.history.step
        share = min(1, (step + 1) / max(1, budget.warmup_steps))
        if budget.schedule == "linear":
            share = min(share, (self.steps - step) / max(1, self.steps - budget.warmup_steps))
        return budget.learning_rate * share

    def seed(self) -> int:
        """This step's seed. With it, a checkpoint needs no random state."""
        entropy = [self.budget.seed, self.history.step, group.rank()]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def step(self, rows: np.ndarray) -> None:
        torch.default_generator.manual_seed(self.seed())
        loss, units = self.loss(self.train, rows)
        # Not divided by the batch's own token count, so every token weighs the same.
        # The processes' gradients are averaged, and their sum is wanted.
        (loss * group.size() / self.budget.batch_size).backward()
        for optimizer in self.optimizers:
            for weights in optimizer.param_groups:
                weights["lr"] = self.learning_rate()
            optimizer.step()
            optimizer.zero_grad()
        self.recent_loss += loss.detach()
        self.history.recent_units += units
        self.history.step += 1

    def validate(self) -> None:
        """Extend the curve and keep the best weights: the latest, where nothing is held out."""
        history = self.history
        row = {"step": history.step, "train_loss": self.recent_loss.item() / history.recent_units}
        if not math.isfinite(row["train_loss"]):
            raise JobError("the loss is no longer a number. Lower its learning_rate")
        self.recent_loss.zero_()
        history.recent_units = 0
        if len(self.valid):
            row["valid_loss"] = self.validation_loss()
        if all(row["valid_loss"] < old["valid_loss"] for old in history.curve if len(self.valid)):
            history.best_step = history.step
            self.best = {k: v.to("cpu", copy=True) for k, v in self.network.state_dict().items()}
        history.curve.append(row)

    @torch.no_grad()
    def validation_loss(self) -> float:
        self.network.eval()
        # A generator's loss is the same in any batch, so it gets those that pad least.
        sides = 2 if isinstance(self.network, Generator) else self.network.sorted_sides
        plan = self.valid.batches(self.budget.batch_size, (0,), sides)
        losses, units = zip(*(self.loss(self.valid, rows) for rows in plan), strict=True)
        self.network.train()
        return torch.stack(losses).sum().item() / sum(units)

    def checkpoint(self) -> None:
        """Save the weights and the optimiser. All else follows from the step."""
        if group.rank():
            return
        self.history.recent_loss = self.recent_loss.item()
        state = {
            "network": self.network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "best": self.best,
            "history": asdict(self.history),
        }
        save_checkpoint(self.job, state)

    def resume(self) -> None:
        if (state := load_checkpoint(self.job)) is None:
            return
        self.network.load_state_dict(state["network"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self.best = state["best"]
        self.history = History(**state["history"])
        self.recent_loss.fill_(self.history.recent_loss)

    def report(self) -> None:
        """Print the progress. If its reader has died, the write fails and training ends."""
        if group.rank():
            return
        history = self.history
        left = history.seconds / max(1, history.step) * (self.steps - history.step)
        latest = history.curve[-1] if history.curve else {}
        progress = {"step": history.step, "steps": self.steps, "seconds_left": round(left)}
        print(json.dumps(latest | progress), flush=True)


def main(job: Path, device: str = "auto") -> None:
    """Train a job. A failure with a remedy is a JSON line, which torchrun's report cannot bury."""
    try:
        if not (job / "training.json").is_file():
            raise JobError(
                f"{platform.node()} cannot see the job in {job}. "
                "Every host needs the workspace at the same path"
            )
        with group.joined(best_device(device)):
            Trainer(job, device).run()
    except (JobError, NoGpuError, torch.OutOfMemoryError) as error:
        print(json.dumps({"error": CAUSES.get(type(error), str(error))}), flush=True)
        sys.exit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=Path)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    main(**vars(parser.parse_args()))
