"""The `retriever`, `generator` and `seq2seq` stages: networks that start from word2vec."""

from collections import Counter
from itertools import chain
from typing import Any

from ..chat.tokens import context_ids, reply_ids, retriever_ids
from ..settings.networks import DecoderSettings
from ..text.terms import hit_stop_words, terms
from ..text.vocabulary import Vocabulary
from .run import Result, Run
from .split import word_lists
from .training import Encode, Job, train_network
from .word2vec import starting_embeddings

RETRIEVER_VOCABULARY = 100_000
SHAPE = {"layers", "hidden", "width", "heads", "feed_forward", "dropout", "tie_output"}


def retriever(run: Run, split: Result, word2vec: Result) -> Result:
    def make_job() -> Job:
        texts = word_lists(split.output.file("train.parquet"))
        counts = Counter(chain.from_iterable(terms(words, hit_stop_words()) for words in texts))
        size, min_count = RETRIEVER_VOCABULARY, run.settings.word2vec.min_count
        vocabulary = Vocabulary.build(counts, size, min_count, spell=True)
        settings = run.settings.retriever
        return job("Siamese", settings, vocabulary, word2vec, retriever_ids, retriever_ids)

    return train(run, "retriever", "models/siamese.py", split, word2vec, make_job)


def generator(run: Run, split: Result, word2vec: Result) -> Result:
    def make_job() -> Job:
        return decoder_job("Transformer", run.settings.generator, split, word2vec)

    return train(run, "generator", "models/transformer.py", split, word2vec, make_job)


def seq2seq(run: Run, split: Result, word2vec: Result) -> Result:
    def make_job() -> Job:
        return decoder_job("Seq2Seq", run.settings.seq2seq, split, word2vec)

    return train(run, "seq2seq", "models/seq2seq.py", split, word2vec, make_job)


def decoder_job(kind: str, settings: DecoderSettings, split: Result, word2vec: Result) -> Job:
    counts = Counter(chain.from_iterable(word_lists(split.output.file("train.parquet"))))
    vocabulary = Vocabulary.build(
        counts, settings.vocabulary, settings.min_count, settings.spell_rare_words
    )
    return job(kind, settings, vocabulary, word2vec, context_ids, reply_ids)


def job(
    kind: str, settings: Any, vocabulary: Vocabulary, word2vec: Result, *encoders: Encode
) -> Job:
    embeddings = starting_embeddings(word2vec.output, vocabulary, settings.seed)
    shape = {"kind": kind, "dimensions": embeddings.shape[1]} | settings.model_dump(include=SHAPE)
    return Job(shape, vocabulary, {"embedding.weight": embeddings}, *encoders)


def train(
    run: Run, stage: str, module: str, split: Result, word2vec: Result, make_job: Any
) -> Result:
    modules = [module, "pipeline/networks.py", "pipeline/word2vec.py"]
    return train_network(run, stage, split, make_job, word2vec.output.digests, modules)
