"""The `word2vec` stage: skip-gram vectors of the training text's terms."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from ..settings.networks import Word2VecSettings
from ..storage.cache import File, Output, Recipe
from ..storage.files import write_json
from ..text.terms import hit_stop_words, terms
from ..text.vocabulary import Vocabulary
from .run import Progress, Result, Run
from .split import word_lists

# More workers than one give different vectors each time, which only a large corpus is worth.
SINGLE_WORKER_PAIRS = 1_000_000


def word2vec(run: Run, split: Result) -> Result:
    train, settings = split.output.file("train.parquet"), run.settings.word2vec
    recipe = Recipe(
        "word2vec",
        inputs=train.digest,
        settings=settings.model_dump(),
        modules=["pipeline/word2vec.py", "text/terms.py"],
        libraries=["pystopwords"],
    )
    return Result.of(run.cached(recipe, partial(write_vectors, train, settings, run.progress)))


def write_vectors(
    train: File, settings: Word2VecSettings, progress: Progress, folder: Path
) -> None:
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    class Report(CallbackAny2Vec):
        done = 0

        def on_epoch_end(self, model: Word2Vec) -> None:
            self.done += 1
            progress(self.done / settings.epochs, f"epoch {self.done} of {settings.epochs}")

    sentences = [terms(words, hit_stop_words()) for words in word_lists(train)]
    model = Word2Vec(
        vector_size=settings.dimensions,
        window=settings.window,
        min_count=settings.min_count,
        sg=1,
        seed=settings.seed,
        workers=1 if len(sentences) <= 2 * SINGLE_WORKER_PAIRS else os.cpu_count(),
    )
    model.build_vocab(sentences)
    if len(model.wv):
        model.train(
            sentences, total_examples=len(sentences), epochs=settings.epochs, callbacks=[Report()]
        )
    write_json(folder / "terms.json", model.wv.index_to_key)
    save_file({"vectors": model.wv.vectors}, folder / "vectors.safetensors")


def starting_embeddings(vectors: Output, vocabulary: Vocabulary, seed: int) -> np.ndarray:
    """A row per token, of about unit length: its word vector where it has one, otherwise noise."""
    known = load_file(vectors.file("vectors.safetensors").checked())["vectors"]
    rows = {term: row for row, term in enumerate(vectors.json("terms.json"))}
    table = np.random.default_rng(seed).standard_normal((len(vocabulary), known.shape[1]), "f4")
    if len(known) > 1:
        # Skip-gram vectors share a large common part, which tells no two words apart.
        known = known - known.mean(0)
        known /= known.std(1, keepdims=True)
        for at, token in enumerate(vocabulary.tokens):
            if token.lower() in rows:
                table[at] = known[rows[token.lower()]]
    return table / table.shape[1] ** 0.5
