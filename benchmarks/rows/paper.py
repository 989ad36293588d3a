"""A whole `paper` reply, against CTranslate2 doing only its decoding, with the same weights."""

import json
import sys
from argparse import Namespace
from itertools import compress
from pathlib import Path
from typing import Any

from environments import python_of
from harness import HERE, Line, Row, given, interleaved, reported, run, write_json

from huiying.chat.tokens import MAX_REPLY
from huiying.pipeline.releasing.checks import SMALL_TALK

from .replies import WARM, milliseconds, ours, query_files, release_file

AGAINST = "CTranslate2 int8, decoding the same inputs"


def widest_instructions() -> dict[str, str]:
    """CTranslate2 stays with AVX2 unless told, and AVX-512 makes it about 7% faster."""
    return (
        {"CT2_FORCE_CPU_ISA": "AVX512"} if "avx512dq" in Path("/proc/cpuinfo").read_text() else {}
    )


def small_talk(workspace: Path, queries: Path, *flags: str) -> dict[str, Any]:
    """Our replies, less those that triage gave. They decode nothing, and would flatter us."""
    result = ours(workspace, "paper", queries, *flags)
    kept = [source in SMALL_TALK for source in result["sources"]]
    return {name: [*compress(values, kept)] for name, values in result.items()}


def measure(options: Namespace, scratch: Path) -> Row:
    given(options, "paper", "queries")
    sizes = [WARM + (5 if options.smoke else 30)] * options.rounds
    files = query_files(options, options.paper, scratch, sizes)
    python, model = python_of("ctranslate2", options.peers), scratch / "model"
    shape = release_file(options.paper, "generator/network.json")
    chat = json.loads(release_file(options.paper, "release.json").read_bytes())["chat"]
    run(python, HERE / "peers" / "convert_ctranslate2.py", shape.parent, model)
    words = json.loads((shape.parent / "vocabulary.json").read_bytes())["tokens"]

    def cold_then_peer(number: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """The peer goes second, since it needs the contexts that we retrieved."""
        cold = small_talk(options.paper, files[number], "--cold")
        task = {"batches": [[one["ids"] for one in six] for six in cold["inputs"]], "warm": WARM}
        task |= {"beam": chat["beam_width"], "limit": MAX_REPLY, "threads": options.threads}
        script = HERE / "peers" / "reply_ctranslate2.py"
        file = write_json(scratch / "task.json", task)
        return cold, reported(python, script, model, file, environment=widest_instructions())

    contenders = {
        "ours cold, then ctranslate2": cold_then_peer,
        "ours as served": lambda number: small_talk(options.paper, files[number]),
    }
    both, served = interleaved(contenders, options.rounds).values()
    cold, peer = zip(*both, strict=True)
    wanted = [one["reply"] for result in cold for six in result["inputs"] for one in six]
    written = {
        kind: [ids for result in peer for ids in result[kind]] for kind in ("int8", "float32")
    }
    same = {
        kind: sum(
            "".join(words[at] for at in ids).strip() == reply
            for ids, reply in zip(replies, wanted, strict=True)
        )
        for kind, replies in written.items()
    }
    ahead = reported(sys.executable, HERE / "ours_bulk.py", options.paper, "generator")
    about, theirs = json.loads(shape.read_bytes()), milliseconds(peer, 50)
    return Row(
        [
            Line("A `paper` reply, as served", AGAINST, "ms", milliseconds(served, 50), theirs),
            Line("A `paper` reply, cold", AGAINST, "ms", milliseconds(cold, 50), theirs),
        ],
        [
            f"{about['layers']}+{about['layers']} layers of width {about['width']} and "
            f"{about['vocabulary']:,} words. CTranslate2's best reply equals ours for "
            f"{same['int8']} of {len(wanted)} inputs in int8 and {same['float32']} in fp32, and "
            f"has {sum(map(len, written['int8'])) / len(wanted):.1f} tokens on average.",
            f"writing replies ahead does {ahead:.0f} contexts a second in one process.",
        ],
        {"cold": cold, "served": served, "ctranslate2": peer},
    )
