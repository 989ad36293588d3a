"""Tiny training jobs."""

import json

import numpy as np
from safetensors.numpy import save_file

from huiying.models.sequences import END, Pairs, Sequences

COMMON = {"vocabulary": 24, "dimensions": 16, "layers": 2}
ATTENTION = {"width": 32, "heads": 2, "feed_forward": 32}
SHAPES = {
    "Transformer": COMMON | ATTENTION | {"tie_output": True},
    "Seq2Seq": COMMON | {"width": 32, "tie_output": False},
    "Siamese": COMMON | {"hidden": 8},
    "Ranker": COMMON | ATTENTION | {"positions": 8},
}
BUDGET = {"steps": 60, "epochs": 1000, "batch_size": 16, "learning_rate": 0.01, "warmup_steps": 5}
BUDGET |= {"schedule": "linear", "weight_decay": 0.01, "validate_every": 20, "patience": 99}


def copying_pairs(count, seed, shift=0):
    """The reply repeats the context's first token or, with a shift, another one."""
    rng = np.random.default_rng(seed)
    contexts = [rng.integers(4, 24, rng.integers(1, 4)).tolist() for _ in range(count)]
    replies = ([4 + (context[0] - 4 + shift) % 20, END] for context in contexts)
    return Pairs(Sequences.of(contexts), Sequences.of(replies))


def write_job(folder, kind, valid_shift=0, pairs=200, dropout=0.1, **budget):
    folder.mkdir()
    shape = SHAPES[kind] | {"kind": kind, "dropout": dropout}
    (folder / "network.json").write_text(json.dumps(shape))
    (folder / "training.json").write_text(json.dumps(BUDGET | {"seed": 0} | budget))
    copying_pairs(pairs, 0).save(folder / "train.safetensors")
    copying_pairs(48, 1, valid_shift).save(folder / "valid.safetensors")
    save_file({}, folder / "initial.safetensors")
    return folder


def history(job):
    return json.loads((job / "history.json").read_text())
