"""The `word2vec` stage: skip-gram vectors of the training text's terms."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from safetensors.numpy import load_file, save_file

from ...settings.networks import Word2VecSettings
from ...storage.cache import File, Output
from ...storage.files import write_json
from ...text.vocabulary import Vocabulary
from ..corpus.words import save_counts, words_in
from ..runtime.cores import cores
from ..runtime.recipe import Recipe
from ..runtime.run import Progress, Result, Run

# More workers than one give different vectors each time, which only a large corpus is worth.
SINGLE_WORKER_PAIRS = 1_000_000


def word2vec(run: Run, split: Result) -> Result:
    train, settings = split.output.file("train.parquet"), run.settings.word2vec
    recipe = Recipe(
        "word2vec",
        inputs=train.digest,
        settings=settings.model_dump(),
        modules=[__name__],
    )
    return Result.of(run.cached(recipe, partial(write_vectors, train, settings, run.progress)))


def epochs_for(pairs: int, settings: Word2VecSettings) -> int:
    return max(1, round(settings.epochs * min(1, settings.all_epochs_up_to / pairs)))


def write_text(train: Path, path: Path) -> Counter[str]:
    """Write a text per line and count the terms. A term is written as its place in the result.

    gensim parts a line at white space, which a term may hold or be.
    """
    counts: Counter[str] = Counter()
    places: dict[str, int] = {}
    with path.open("w", encoding="ascii") as out:
        for words in words_in(train):
            terms = words.terms()
            own = [places.setdefault(term, len(places)) for term in terms.distinct]
            terms.add_to(counts)
            numbers = pa.array(own, pa.int32()).cast(pa.string()).take(terms.codes)
            lines = pc.binary_join(pa.ListArray.from_arrays(terms.offsets, numbers), " ")
            out.write("\n".join(lines.to_pylist()) + "\n")
    return counts


def write_vectors(
    train: File, settings: Word2VecSettings, progress: Progress, folder: Path
) -> None:
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    class Report(CallbackAny2Vec):
        done = 0

        def on_epoch_end(self, model: Word2Vec) -> None:
            self.done += 1
            progress(self.done / epochs, f"epoch {self.done} of {epochs}")

    counts = write_text(train.checked(), text := folder / "text.txt")
    pairs = pq.read_metadata(train.path).num_rows
    epochs = epochs_for(pairs, settings)
    model = Word2Vec(
        vector_size=settings.dimensions,
        window=settings.window,
        min_count=settings.min_count,
        sg=1,
        seed=settings.seed,
        workers=1 if pairs <= SINGLE_WORKER_PAIRS else cores(),
    )
    model.build_vocab_from_freq({str(place): n for place, n in enumerate(counts.values())})
    if len(model.wv):
        model.train(
            corpus_file=str(text),
            # Each worker lowers its learning rate by how many of these it has seen itself.
            total_examples=2 * pairs // model.workers,
            total_words=counts.total(),
            epochs=epochs,
            callbacks=[Report()],
        )
    text.unlink()
    terms = list(counts)
    write_json(folder / "terms.json", [terms[int(place)] for place in model.wv.index_to_key])
    save_file({"vectors": model.wv.vectors}, folder / "vectors.safetensors")
    save_counts(counts, folder / "counts.parquet")


def starting_embeddings(vectors: Output, vocabulary: Vocabulary, seed: int) -> np.ndarray:
    """A row per token, of about unit length: its word vector where it has one, otherwise noise."""
    known = load_file(vectors.file("vectors.safetensors").checked())["vectors"]
    rows = {term: row for row, term in enumerate(vectors.json("terms.json"))}
    table = np.random.default_rng(seed).standard_normal((len(vocabulary), known.shape[1]), "f4")
    if len(known) > 1:
        # Skip-gram vectors share a large common part, which tells no two words apart.
        common = known.mean(0)
        for at, token in enumerate(vocabulary.tokens):
            if token.lower() in rows:
                own = known[rows[token.lower()]] - common
                table[at] = own / own.std()
    return table / table.shape[1] ** 0.5
