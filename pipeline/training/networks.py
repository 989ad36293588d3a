"""The `retriever`, `generator` and `seq2seq` stages: networks that start from word2vec."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow.parquet as pq

from ...chat.tokens import context_ids, reply_ids, retriever_ids
from ...models.sequences import END
from ...settings import Settings
from ...storage.cache import Output
from ...text.vocabulary import Vocabulary
from ..corpus.words import load_counts
from ..runtime.run import Result, Run
from .job import Job, network_recipe, train_network
from .word2vec import starting_embeddings

KINDS = {"retriever": "Siamese", "generator": "Transformer", "seq2seq": "Seq2Seq"}
SHAPE = {"layers", "hidden", "width", "heads", "feed_forward", "dropout", "tie_output"}


def retriever(run: Run, split: Result, word2vec: Result) -> Result:
    return train(run, "retriever", split, word2vec)


def generator(run: Run, split: Result, word2vec: Result) -> Result:
    return train(run, "generator", split, word2vec)


def seq2seq(run: Run, split: Result, word2vec: Result) -> Result:
    return train(run, "seq2seq", split, word2vec)


def train(run: Run, stage: str, split: Result, word2vec: Result) -> Result:
    recipe = network_recipe(run, stage, split, word2vec.output.digests, __name__)
    make_job = partial(job_for, stage, run.settings, split.output, word2vec.output)
    return train_network(run, recipe, split, make_job)


def job_for(stage: str, all_settings: Settings, split: Output, word2vec: Output) -> Job:
    """The retriever reads terms, as word2vec does. The generators read and write every word."""
    settings = getattr(all_settings, stage)
    if stage == "retriever":
        file, tokenisers = word2vec.file("counts.parquet"), (retriever_ids, retriever_ids)
        min_count, spell = all_settings.word2vec.min_count, True
    else:
        file, tokenisers = split.file("words.parquet"), (context_ids, reply_ids)
        min_count, spell = settings.min_count, settings.spell_rare_words
    counts = load_counts(file)
    vocabulary = Vocabulary.build(counts, settings.vocabulary, min_count, spell)
    table = starting_embeddings(word2vec, vocabulary, settings.seed)
    initial = {"embedding.weight": table}
    if stage != "retriever" and settings.unigram_bias:
        texts = 2 * pq.read_metadata(split.file("train.parquet").checked()).num_rows
        name = "output_bias" if settings.tie_output else "output.bias"
        initial[name] = log_frequencies(vocabulary, counts, texts)
    shape = settings.model_dump(include=SHAPE) | {"dimensions": table.shape[1]}
    return Job(shape | {"kind": KINDS[stage]}, vocabulary, initial, tokenisers)


def log_frequencies(vocabulary: Vocabulary, counts: Mapping[str, int], texts: int) -> np.ndarray:
    """The log of each token's share of so many texts with these words, smoothed by adding one."""
    seen = np.ones(len(vocabulary))
    seen[END] += texts
    for word, count in counts.items():
        for token in vocabulary.encode([word]):
            seen[token] += count
    return np.log(seen / seen.sum()).astype(np.float32)
