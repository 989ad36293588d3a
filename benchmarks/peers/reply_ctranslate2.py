"""CTranslate2's beam search on batches of token ids: `reply_ctranslate2.py MODEL TASK.json`."""

import json
import math
import sys
import time
from pathlib import Path
from typing import Any

from convert_ctranslate2 import SPECIALS
from ctranslate2 import Translator

Batch = list[list[int]]


def decode(translator: Translator, batch: Batch, task: dict[str, Any]) -> tuple[float, Batch]:
    source = [[SPECIALS[at] if at < len(SPECIALS) else str(at) for at in ids] for ids in batch]
    start = time.perf_counter()
    results = translator.translate_batch(
        source,
        max_batch_size=math.ceil(len(batch) / translator.num_translators),
        beam_size=task["beam"],
        num_hypotheses=task["beam"],
        max_decoding_length=task["limit"],
        suppress_sequences=[[token] for token in SPECIALS[:-1]],
    )
    seconds = time.perf_counter() - start
    # As with ours, a reply that was cut short comes last.
    best = (min(r.hypotheses, key=lambda words: len(words) >= task["limit"]) for r in results)
    return seconds, [[*map(int, words)] for words in best]


def main(model: str, task: dict[str, Any]) -> None:
    batches, threads = task["batches"], task["threads"]
    # The threads either share each product or split the inputs. The faster in the warm-up stays.
    translators = [
        Translator(model, compute_type="int8", inter_threads=n, intra_threads=threads // n)
        for n in sorted({1, min(threads, len(batches[0]))})
    ]

    def warm_up(translator: Translator) -> float:
        return sum([decode(translator, batch, task)[0] for batch in batches[: task["warm"]]][1:])

    fastest = min(translators, key=warm_up)
    seconds, replies = zip(*(decode(fastest, batch, task) for batch in batches), strict=True)
    exact = Translator(model, compute_type="float32", intra_threads=threads)
    result = {
        "seconds": seconds,
        "translators": fastest.num_translators,
        "int8": [ids for batch in replies for ids in batch],
        "float32": [ids for batch in batches for ids in decode(exact, batch, task)[1]],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(Path(sys.argv[2]).read_bytes()))
