"""The `index` stage: the stored pairs, and every way of searching them."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..storage.cache import File, Output, Recipe
from ..storage.files import write_json
from ..text.terms import character_grams, hit_stop_words, terms
from ..text.tfidf import TfIdf
from .run import Progress, Result, Run
from .split import word_lists

CHUNK = 4096  # texts encoded between reports of progress
NETWORK_FILES = ("network.json", "vocabulary.json", "model.safetensors")
REUSED = ("pairs.parquet", ".faiss")
MODULES = ["pipeline/index.py", "chat/search.py", "text/terms.py"]


def index(
    run: Run,
    split: Result,
    retriever: Result,
    ranker: Result,
    known: Mapping[str, File] | None = None,
) -> Result:
    """Three cached outputs, so that a change to one network spares the other's vectors.

    `known` holds the files of a release with these networks. Its texts are not encoded again.
    """
    reused = {n: f.digest for n, f in (known or {}).items() if n.endswith(REUSED)}
    pairs, train = (split.output.file(f"{name}.parquet") for name in ("pairs", "train"))
    modules = [*MODULES, "chat/corpus.py", "text/tfidf.py", "text/normalize.py"]
    recipe = Recipe("index", [pairs.digest, train.digest], modules=modules)
    outputs = [run.cached(recipe, partial(write_lexical, pairs, train))]
    for name, network in (("siamese", retriever.output), ("ranker", ranker.output)):
        inputs = [name, pairs.digest, [network.digests[file] for file in NETWORK_FILES], reused]
        encoding = ["chat/networks.py", "chat/tokens.py", "models/layers.py", f"models/{name}.py"]
        recipe = Recipe("index", inputs, modules=MODULES + encoding)
        work = partial(write_dense, name, pairs, network, known, run.progress)
        outputs.append(run.cached(recipe, work))
    return Result.of(*outputs)


def distinct(table: pa.Table, column: str) -> tuple[np.ndarray, list[list[str]]]:
    """Number a column's texts as first met: each row's number, and each number's words."""
    ids = table[column].combine_chunks().dictionary_encode().indices.to_numpy()
    return ids, table[f"{column}_words"].take(np.unique(ids, return_index=True)[1]).to_pylist()


def write_lexical(pairs: File, train: File, folder: Path) -> None:
    from ..chat.corpus import question_key
    from ..chat.search import LexicalIndex

    table = pq.read_table(pairs.checked()).drop_columns("history")
    context_ids, contexts = distinct(table, "context")
    keys = np.array([question_key("".join(words)) for words in contexts], dtype=np.uint64)
    table = table.append_column("context_id", [context_ids])
    table = table.append_column("reply_id", [distinct(table, "response")[0]])
    pq.write_table(table.append_column("key", [keys[context_ids]]), folder / "pairs.parquet")

    # Stop words are counted too, so that the same IDF serves with and without their removal.
    every_word = partial(terms, stop_words=frozenset())
    for unit, counted, matched in (
        ("words", every_word, partial(terms, stop_words=hit_stop_words())),
        ("characters", character_grams, character_grams),
    ):
        tfidf = TfIdf.fit(map(counted, word_lists(train)))
        write_json(folder / f"{unit}.json", vars(tfidf))
        LexicalIndex.write(folder / f"{unit}.parquet", map(tfidf.vector, map(matched, contexts)))


def write_dense(
    name: str,
    pairs: File,
    network: Output,
    known: Mapping[str, File] | None,
    progress: Progress,
    folder: Path,
) -> None:
    from ..chat.networks import Ranker, Retriever
    from ..chat.search import DenseIndex

    for file in NETWORK_FILES:
        network.file(file).checked()
    if name == "siamese":
        sides = [("siamese", "context", Retriever(network.path).contexts)]
    else:
        ranker = Ranker(network.path)
        sides = [("contexts", "context", ranker.contexts), ("replies", "response", ranker.replies)]
    table = pq.read_table(pairs.checked())
    for file, column, encode in sides:
        _, texts = distinct(table, column)
        places: dict[tuple[str, ...], int] = {}
        vectors = []
        if known:
            _, old = distinct(pq.read_table(known["pairs.parquet"].checked()), column)
            places = {tuple(words): at for at, words in enumerate(old)}
            stored = DenseIndex(known[f"index/{file}.faiss"].checked())
            vectors.append(stored.vectors(np.arange(len(old))))
        rows = np.array([places.get(tuple(words), -1) for words in texts])
        new = [words for words, row in zip(texts, rows, strict=True) if row < 0]
        rows[rows < 0] = sum(map(len, vectors)) + np.arange(len(new))
        for start in range(0, len(new), CHUNK):
            progress(start / len(new), f"{name}: {start:,} of {len(new):,} {column}s encoded")
            vectors.append(encode(new[start : start + CHUNK], bulk=True))
        DenseIndex.write(folder / f"{file}.faiss", np.concatenate(vectors)[rows])
