"""Has each of the paper's networks learned? Measured on the validation pairs of the last run.

python benchmarks/networks.py WORKSPACE
"""

import math
import random
import sys
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file

from huiying.chat.bot import Bot
from huiying.chat.networks import Retriever
from huiying.chat.tokens import Words
from huiying.models.store import build_network
from huiying.pipeline.evaluation.comparison import perplexity
from huiying.pipeline.evaluation.metrics import statistics
from huiying.pipeline.evaluation.recall import line_ups, recalled
from huiying.pipeline.evaluation.scoring import HeldOut
from huiying.pipeline.training.word2vec import starting_embeddings
from huiying.storage import cache
from huiying.storage.status import status
from huiying.storage.workspace import Workspace
from huiying.text.terms import hit_stop_words, terms

K = 5
UNITS = {"word": False, "term": True}
Encode = Callable[[Sequence[Words]], np.ndarray]


def untrained(folder: Path, word2vec: cache.Output) -> Encode:
    retriever = Retriever(folder)
    torch.manual_seed(0)
    retriever.network = build_network(folder).eval()
    table = starting_embeddings(word2vec, retriever.vocabulary, seed=0)
    retriever.network.embedding.weight.data = torch.from_numpy(table)
    return retriever.contexts


def averaged(word2vec: cache.Output) -> Encode:
    vectors = load_file(word2vec.path / "vectors.safetensors")["vectors"]
    rows = {term: row for row, term in enumerate(word2vec.json("terms.json"))}

    def encode(texts: Sequence[Words]) -> np.ndarray:
        known = ([rows[t] for t in terms(words, hit_stop_words()) if t in rows] for words in texts)
        sums = np.array([vectors[found].sum(0) for found in known])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)

    return encode


def fitting_replies(bot: Bot, pairs: HeldOut, encode: Encode) -> str:
    rows = bot.scope.visible.row_of_context[bot.scope.visible.contexts.items].tolist()
    contexts, stored = bot.assets.corpus.values(rows, "context_words", "response")
    queries, replies = (encode([*map(bot.assets.segmenter.cut, side)]) for side in pairs)
    nearest = torch.from_numpy(queries @ encode(contexts).T).topk(K).indices.T.tolist()
    said = [stored[at] for rank in nearest for at in rank]
    # Each query's K replies side by side, so that a rotation always meets another reference.
    order = np.arange(len(said)).reshape(K, -1).T.ravel()
    asked, wanted = (np.repeat(side, K).tolist() for side in pairs)
    gain = statistics(asked, [said[at] for at in order], wanted).values()["gain"]
    recall = recalled(np.einsum("qd,qnd->qn", queries, replies[line_ups(pairs.references)])).mean()
    return f"recall at 1 of 10 {recall:.1%}, gain of the top {K} contexts' replies {gain:.2f}"


def found_again(
    bot: Bot, rounding: Callable[[float], int], only_terms: bool, count: int = 5000
) -> float:
    """The share of stored contexts in their own top K, with one word in five dropped.

    Rounding matters, as contexts are short. `only_terms` spares what the retriever never reads.
    """
    rng, assets, visible = random.Random(0), bot.assets, bot.scope.visible
    known = visible.contexts.items.tolist()
    ids = rng.sample(known, min(count, len(known)))
    (texts,) = assets.corpus.values(visible.row_of_context[ids].tolist(), "context_words")
    if only_terms:
        texts = [terms(words, hit_stop_words()) for words in texts]
    sizes = [rounding(len(words) / 5) for words in texts]
    gaps = [set(rng.sample(range(len(w)), size)) for w, size in zip(texts, sizes, strict=True)]
    shortened = [
        [word for at, word in enumerate(words) if at not in gap]
        for words, gap in zip(texts, gaps, strict=True)
    ]
    found = assets.dense("siamese").search(
        assets.retriever.contexts(shortened), K, visible.contexts
    )
    return float(np.mean([at in dict(hits) for at, hits in zip(ids, found, strict=True)]))


def main(workspace: str) -> None:
    paths = {stage["name"]: stage["path"] for stage in status(Workspace.at(workspace))["stages"]}
    bot = Bot.load(paths["release"]).for_evaluation()
    pairs = HeldOut.read(bot.assets.files["valid.parquet"].checked())
    for context, draws in perplexity(bot, "generator", pairs).items():
        print(f"generator: perplexity {draws[0]:.0f} with the {context} context")
    replies = [reply.text for reply in bot.reply_many(pairs.queries, system="transformer")]
    gain = statistics(pairs.queries, replies, pairs.references).estimates()["gain"]
    print(
        "generator: gain {:.2f} [{:.2f}, {:.2f}]; it says".format(*gain), " | ".join(replies[:20])
    )
    word2vec = cache.find(Path(paths["word2vec"]))
    assert word2vec
    encoders = {
        "retriever": bot.assets.retriever.contexts,
        "untrained retriever": untrained(Path(paths["retriever"]), word2vec),
        "averaged word2vec": averaged(word2vec),
    }
    for name, encode in encoders.items():
        print(f"{name}: {fitting_replies(bot, pairs, encode)}")
    for (unit, only_terms), rounding in product(UNITS.items(), (math.floor, round)):
        share = found_again(bot, rounding, only_terms)
        print(f"retriever: {share:.1%} found with 1 {unit} in 5 dropped ({rounding.__name__})")


if __name__ == "__main__":
    main(*sys.argv[1:])
