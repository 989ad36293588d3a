"""Job folders that every trainer reads. Of Huiying, this needs only `models/`."""

import json
import runpy
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, write_json
from safetensors.numpy import save_file
from safetensors.torch import save_model

from huiying.models.budget import Budget
from huiying.models.sequences import Pairs, Sequences
from huiying.models.train import Trainer

# Importing the presets would bring in pydantic.
PAPER = runpy.run_path(str(HERE.parent / "settings/presets.py"))["PRESETS"]["paper"]["generator"]
SHAPE = {"layers", "width", "heads", "feed_forward", "dropout", "tie_output"}
SMOKE = {"layers": 1, "width": 32, "heads": 2, "feed_forward": 64, "dimensions": 16}
BATCH = PAPER["batch_size"]
NEVER = 10**9

Pair = tuple[np.ndarray, np.ndarray]


def pair_at(pairs: Pairs, row: int) -> Pair:
    context, response = (s.ids[s.offsets[row] : s.offsets[row + 1]] for s in vars(pairs).values())
    return context, response


def packed(pairs: Sequence[Pair]) -> Pairs:
    return Pairs(*(Sequences.of(pair[side] for pair in pairs) for side in (0, 1)))


def subset(pairs: Pairs, rows: np.ndarray) -> Pairs:
    return packed([pair_at(pairs, row) for row in rows])


def shape_for(pairs: Pairs, smoke: bool) -> dict[str, Any]:
    words = int(max(pairs.contexts.ids.max(), pairs.responses.ids.max())) + 1
    shape = {"kind": "Transformer", "dimensions": 300, "vocabulary": words}
    return shape | {name: PAPER[name] for name in SHAPE} | (SMOKE if smoke else {})


def write_job(
    job: Path, shape: dict[str, Any], train: Pairs, valid: Pairs, start: Path | None, **budget: Any
) -> Path:
    """`start` holds the starting weights. The rate is constant: a warm-up would fill the run."""
    job.mkdir()
    paper = {field.name: PAPER[field.name] for field in fields(Budget) if field.name in PAPER}
    changes = {"epochs": 1, "warmup_steps": 0, "validate_every": NEVER, "patience": 1, "seed": 0}
    write_json(job / "training.json", paper | changes | budget)
    write_json(job / "network.json", shape)
    train.save(job / "train.safetensors")
    valid.save(job / "valid.safetensors")
    if start:
        (job / "initial.safetensors").symlink_to(start)
    else:
        save_file({}, job / "initial.safetensors")
    return job


def draw_weights(job: Path) -> Path:
    """Complete the job's starting weights, so that every trainer can start from the same."""
    drawn = job / "drawn.safetensors"
    save_model(Trainer(job, "cpu").network, str(drawn))
    return drawn.replace(job / "initial.safetensors")


def change_budget(job: Path, **changes: Any) -> None:
    write_json(job / "training.json", json.loads((job / "training.json").read_bytes()) | changes)
