"""How soon `standard`'s generator reaches the validation loss that eole reaches at its size."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from environments import python_of
from harness import CPU_ONLY, HERE, Line, NotMeasured, Row, given, reported, run

from huiying.pipeline.training.job import write_job
from huiying.pipeline.training.launch import ALLOCATOR
from huiying.pipeline.training.networks import job_for
from huiying.settings import load_settings
from huiying.storage import cache

from .jobs import NEVER, change_budget, draw_weights

EOLE = {"learning_rate": 3e-3, "warmup_steps": 50}
# Our budgets, as shares of eole's steps. A run ends its schedule, so each budget is a new run.
FIRST, SHORTER, LONGER = 0.5, (0.4, 0.3), (0.65, 1)


def newest(workspace: Path, stage: str, name: str) -> cache.Output:
    """The stage's latest output with this file. A refresh's split has none for training."""
    files = sorted(workspace.glob(f"stages/{stage}/*/{name}"), key=lambda f: -f.stat().st_mtime)
    if output := next(filter(None, (cache.find(file.parent) for file in files)), None):
        return output
    raise NotMeasured(f"--standard is no workspace with a `{stage}`")


def standard_job(workspace: Path, job: Path) -> int:
    """Write the preset's job for the workspace's split and word vectors, and return its steps."""
    split = newest(workspace, "split", "words.parquet")
    vectors = newest(workspace, "word2vec", "vectors.safetensors")
    settings = load_settings(["preset=standard"])
    write_job(job_for("generator", settings, split, vectors), settings.generator, split, job)
    draw_weights(job)
    return settings.generator.steps


def ours(job: Path, steps: int) -> dict[str, Any]:
    print(f"  ours, {steps} steps", file=sys.stderr)
    change_budget(job, steps=steps, validate_every=NEVER)
    run(sys.executable, "-P", "-m", "huiying.models.train", job, environment=ALLOCATOR | CPU_ONLY)
    history = json.loads((job / "history.json").read_bytes())
    return history["curve"][-1] | {"seconds": history["seconds"]}


def eole(job: Path, steps: int, peers: Path) -> dict[str, Any]:
    print(f"  eole, {steps} steps", file=sys.stderr)
    budget = (job / "training.json").read_bytes()
    change_budget(job, steps=steps, **EOLE)
    command = python_of("eole", peers), HERE / "peers" / "train_eole.py", job, "--warm", 1
    result = reported(*command, environment=ALLOCATOR | CPU_ONLY)
    (job / "training.json").write_bytes(budget)
    return result


def measure(options: Namespace, scratch: Path) -> Row:
    given(options, "standard")
    preset_steps = standard_job(options.standard, scratch)
    steps = options.steps or (10 if options.smoke else preset_steps)
    theirs = eole(scratch, steps, options.peers)

    def reaches(result: dict[str, Any]) -> bool:
        return result["valid_loss"] <= theirs["valid_loss"]

    runs = [ours(scratch, round(FIRST * steps))]
    for share in SHORTER if reaches(runs[0]) else LONGER:
        runs.append(ours(scratch, round(share * steps)))
        if reaches(runs[-1]) != reaches(runs[0]):
            break
    seconds = [result["seconds"] for result in runs if reaches(result)]
    tried = "; ".join("{valid_loss:.3f} in {step} ({seconds:.0f} s)".format(**r) for r in runs)
    note = f"eole's loss is {theirs['valid_loss']:.3f} in {steps} steps. Ours is {tried}."
    work = "`standard`'s generator, to eole's validation loss"
    line = Line(work, "eole, bf16", "s", sorted(seconds)[:1], [theirs["seconds"]])
    return Row([line], [note], {"eole": theirs, "ours": runs})
