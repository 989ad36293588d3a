"""Write a corpus's token ids, as the `paper` generator reads them, for `gpu.py`.

python benchmarks/token_ids.py IDS.safetensors CORPUS...
"""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from harness import HUIYING, run
from rows.jobs import PAPER

from huiying.chat.tokens import context_ids, reply_ids
from huiying.models.sequences import Pairs, Sequences
from huiying.text.segment import Segmenter
from huiying.text.vocabulary import Vocabulary


def write_token_ids(path: Path, corpus: Sequence[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lines = run(HUIYING, "pairs", *corpus, "--workspace", Path(scratch, "workspace")).stdout
    pairs, cut = [*map(json.loads, lines.split("\n")[:-1])], Segmenter().cut
    contexts, responses = ([cut(p[side]) for p in pairs] for side in ("context", "response"))
    counts = Counter(chain(*contexts, *responses))
    vocabulary = Vocabulary.build(counts, PAPER["vocabulary"], PAPER["min_count"], spell=False)
    Pairs(
        Sequences.of(context_ids(vocabulary, words) for words in contexts),
        Sequences.of(reply_ids(vocabulary, words) for words in responses),
    ).save(path)


if __name__ == "__main__":
    ids, *files = map(Path, sys.argv[1:])
    write_token_ids(ids, files)
