"""The parts in which a published corpus comes: for training, validation and testing."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal

from .streams import path_of

HeldOutPart = Literal["valid", "test"]

HELD_OUT: tuple[HeldOutPart, ...] = ("valid", "test")
# By the word in a JSON key or a file's name.
PARTS = {"train": "train", "test": "test"} | dict.fromkeys(["valid", "validation", "dev"], "valid")
# Shards of one part differ in these: `train-00001-of-00004-9f2c1e.parquet.gz`.
SHARD_MARKS = re.compile(r"-\d+-of-\d+(?:-[\da-f]+)?|\d+|\.(?:gz|bz2|xz)$")


def held_out_files(locations: Sequence[str]) -> dict[str, HeldOutPart]:
    """Those of a corpus's files that are its held-out parts.

    `x_test.json` is one only beside `x_train.json`: alone, it is the corpus that the user chose.
    LCCC-large has no such files, and is scored on those of LCCC-base.
    """
    names = [part_in_name(location) for location in locations]
    trained = {rest for part, rest in names if part == "train"}
    has_corpus = any(part not in HELD_OUT for part, _ in names)
    return {
        location: held
        for location, (part, rest) in zip(locations, names, strict=True)
        for held in HELD_OUT
        if part == held and (rest in trained or (has_corpus and "lccc" in rest))
    }


def part_in_name(location: str) -> tuple[str, tuple[str, ...]]:
    """The part that a file's name or its folder's speaks of, and the other words of both."""
    path = PurePath(path_of(location).lower())
    words = re.findall(r"[^\W_]+", SHARD_MARKS.sub("", f"{path.parent.name}/{path.name}"))
    for at in reversed(range(len(words))):
        if words[at] in PARTS:
            return PARTS[words[at]], (*words[:at], *words[at + 1 :])
    return "", tuple(words)
