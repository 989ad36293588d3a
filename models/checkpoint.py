"""Checkpoints. A file's name holds its digest, so a torn or damaged one is never used."""

import hashlib
import os
from pathlib import Path
from typing import Any

import torch


def name_for(path: Path) -> str:
    with path.open("rb") as stream:
        return f"checkpoint-{hashlib.file_digest(stream, 'sha256').hexdigest()[:16]}.pt"


def save_checkpoint(job: Path, state: dict[str, Any]) -> None:
    scratch = job / f"checkpoint-{os.getpid()}.tmp"
    with scratch.open("wb") as stream:
        torch.save(state, stream)
    remove_checkpoints(job, keep=scratch.replace(job / name_for(scratch)))


def load_checkpoint(job: Path) -> dict[str, Any] | None:
    for path in job.glob("checkpoint-*.pt"):
        if path.name == name_for(path):
            return torch.load(path, map_location="cpu", weights_only=True)
    return None


def remove_checkpoints(job: Path, keep: Path | None = None) -> None:
    for path in job.glob("checkpoint-*"):
        if path != keep:
            path.unlink(missing_ok=True)
