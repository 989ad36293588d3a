"""The streamed split, against one that holds every row in a list."""

import hashlib
import random
from collections import Counter
from difflib import SequenceMatcher
from itertools import chain

import pyarrow.parquet as pq
import pytest
from joblib import parallel_config
from toy import build, toy_pairs, write_tsv

from huiying.pipeline.corpus import dedupe, read, split
from huiying.storage import pairs
from huiying.text.normalize import fingerprint

SCORED = 150
SETTINGS = ["split.valid_percent=10", "split.test_percent=10", "dedupe.max_per_context=2"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(split, "MAX_SCORED", SCORED)
    monkeypatch.setattr(pairs, "GROUP_ROWS", 700)
    monkeypatch.setattr(dedupe, "PARTITION_ROWS", 500)
    rng, rows = random.Random(0), toy_pairs(2400)
    rows += rng.sample(rows, 50) + [(f"{c}！", f"{r}。") for c, r in rng.sample(rows, 50)]
    rows += [(c + rng.choice(["", "？"]), f"第{n}次") for n, (c, _) in enumerate(rows[:200] * 2)]
    rows += [(f"{c}好不好", "好的呀") for c, _ in rows[200:300]]
    rng.shuffle(rows)
    faq = [(context, "请看说明") for context, _ in rows[:300]]
    return write_tsv(tmp_path / "corpus.tsv", rows), write_tsv(tmp_path / "faq.tsv", faq)


def run(workspace, corpus, faq):
    with parallel_config("sequential"):  # worker processes would not see the patched sizes
        return build(workspace, corpus, curated=(str(faq),), overrides=SETTINGS, until="split")


def rows_in(*files):
    return [row for file in files for row in pq.read_table(file.path).to_pylist()]


def place(text):
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) / 2**64


def without_duplicates(rows):
    seen, dropped, kept = Counter(), Counter(), []
    for row in rows:
        near = fingerprint(row["context"]), fingerprint(row["response"])
        for reason, group, limit in [
            ("duplicate", (row["context"], row["response"]), 1),
            ("near_duplicate", near, 1),
            ("context_cap", near[0], 2),
            ("flooding_reply", near[1], 50),
        ]:
            seen[reason, group] += 1
            if seen[reason, group] > limit:
                dropped[reason] += 1
                break
        else:
            at = place(row["thread_id"])
            kept.append(row | {"part": "test" if at < 0.1 else "valid" if at >= 0.9 else "train"})
    return kept, dropped


def scored(rows, part, seen):
    first = {}
    for row in rows:
        if row["part"] == part:
            first.setdefault(row["context"], row)
    assert len(first) > SCORED
    chosen = sorted(first, key=lambda context: place(context + "\n"))[:SCORED]
    seen = [(r["context"], fingerprint(r["context"]), fingerprint(r["response"])) for r in seen]

    def leaks(context, reply):
        near = fingerprint(context)
        return any(
            near == other_near
            or (reply == other_reply and SequenceMatcher(None, context, other).ratio() >= 0.8)
            for other, other_near, other_reply in seen
        )

    return [r for c, r in first.items() if c in chosen and not leaks(c, fingerprint(r["response"]))]


def test_the_rows_are_those_of_a_split_in_memory(files, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "SHARD_PAIRS", 400)
    results = run(tmp_path / "workspace", *files)
    output, shards = results["split"].output, results["segment"].shards
    curated = [row | {"part": "curated"} for row in rows_in(*shards["curated"])]
    kept, dropped = without_duplicates(rows_in(*shards["corpus"]))
    train = [row for row in kept if row["part"] == "train"]
    valid = scored(kept, "valid", train + curated)
    expected = {
        "pairs": [row | {"curated": row["part"] == "curated"} for row in curated + kept],
        "train": train,
        "stopping": scored(kept, "valid", train),
        "valid": valid,
        "test": scored(kept, "test", train + curated + valid),
    }
    assert len(dropped) == 4
    assert 0 < len(valid) < len(expected["stopping"]) < SCORED
    assert output.json("counts.json")["dropped"] == dropped
    for name, rows in expected.items():
        found = rows_in(output.file(f"{name}.parquet"))
        assert found == [{column: row[column] for column in found[0]} for row in rows], name
    words = Counter(chain.from_iterable(row[side] for row in train for side in split.WORDS))
    assert {row["word"]: row["count"] for row in rows_in(output.file("words.parquet"))} == words


def test_the_size_of_the_shards_changes_no_byte(files, tmp_path, monkeypatch):
    whole = run(tmp_path / "whole", *files)
    monkeypatch.setattr(read, "SHARD_PAIRS", 333)
    parted = run(tmp_path / "parted", *files)
    assert len(parted["segment"].outputs) > len(whole["segment"].outputs)
    assert parted["split"].output.digests == whole["split"].output.digests
