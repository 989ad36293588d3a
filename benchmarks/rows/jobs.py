"""Token ids of a corpus, and job folders that every trainer reads."""

import hashlib
import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from harness import HUIYING, run, write_json
from safetensors.numpy import save_file

from huiying.chat.tokens import context_ids, reply_ids
from huiying.models.budget import Budget
from huiying.models.sequences import Pairs, Sequences
from huiying.pipeline.training.launch import ALLOCATOR
from huiying.settings.networks import GeneratorSettings, Word2VecSettings
from huiying.settings.presets import PRESETS
from huiying.text.segment import Segmenter
from huiying.text.vocabulary import Vocabulary

PAPER = GeneratorSettings(**PRESETS["paper"]["generator"])
SHAPE = {"layers", "width", "heads", "feed_forward", "dropout", "tie_output"}
SMOKE = {"layers": 1, "width": 32, "heads": 2, "feed_forward": 64, "dimensions": 16}
BATCH = PAPER.batch_size
NEVER = 10**9

Pair = tuple[np.ndarray, np.ndarray]


def token_ids(options: Namespace, scratch: Path) -> Pairs:
    """The cleaned corpus as the `paper` generator reads it. It is kept beside the peers."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in options.corpus)).hexdigest()
    kept = options.peers / f"ids-{digest[:12]}.safetensors"
    if not kept.exists():
        lines = run(HUIYING, "pairs", *options.corpus, "--workspace", scratch / "workspace").stdout
        pairs, cut = [*map(json.loads, lines.split("\n")[:-1])], Segmenter().cut
        contexts, responses = ([cut(p[side]) for p in pairs] for side in ("context", "response"))
        counts = Counter(chain(*contexts, *responses))
        vocabulary = Vocabulary.build(counts, PAPER.vocabulary, PAPER.min_count, spell=False)
        Pairs(
            Sequences.of(context_ids(vocabulary, words) for words in contexts),
            Sequences.of(reply_ids(vocabulary, words) for words in responses),
        ).save(scratch / kept.name)
        (scratch / kept.name).rename(kept)
    return Pairs.load(kept)


def pair_at(pairs: Pairs, row: int) -> Pair:
    context, response = (s.ids[s.offsets[row] : s.offsets[row + 1]] for s in vars(pairs).values())
    return context, response


def packed(pairs: Sequence[Pair]) -> Pairs:
    return Pairs(*(Sequences.of(pair[side] for pair in pairs) for side in (0, 1)))


def subset(pairs: Pairs, rows: np.ndarray) -> Pairs:
    return packed([pair_at(pairs, row) for row in rows])


def shape_for(pairs: Pairs, smoke: bool) -> dict[str, Any]:
    words = int(max(pairs.contexts.ids.max(), pairs.responses.ids.max())) + 1
    shape = {
        "kind": "Transformer",
        "dimensions": Word2VecSettings().dimensions,
        "vocabulary": words,
    }
    return shape | PAPER.model_dump(include=SHAPE) | (SMOKE if smoke else {})


def write_job(
    job: Path, shape: dict[str, Any], train: Pairs, valid: Pairs, start: Path | None, **budget: Any
) -> Path:
    """`start` holds the starting weights. The rate is constant: a warm-up would fill the run."""
    job.mkdir()
    paper = PAPER.model_dump(include={field.name for field in fields(Budget)})
    changes = {"epochs": 1, "warmup_steps": 0, "validate_every": NEVER}
    write_json(job / "training.json", paper | changes | budget)
    write_json(job / "network.json", shape)
    train.save(job / "train.safetensors")
    valid.save(job / "valid.safetensors")
    if start:
        (job / "initial.safetensors").symlink_to(start)
    else:
        save_file({}, job / "initial.safetensors")
    return job


def train(job: Path, environment: Mapping[str, str]) -> dict[str, Any]:
    run(
        sys.executable, "-P", "-m", "huiying.models.train", job, environment=ALLOCATOR | environment
    )
    return json.loads((job / "history.json").read_bytes())
