"""The `retriever`, `generator` and `seq2seq` stages: networks that start from word2vec."""

from collections.abc import Callable
from functools import partial

from ...settings.networks import DecoderSettings, TrainingSettings
from ...text.vocabulary import Vocabulary
from ..corpus.words import load_counts
from ..runtime.run import Result, Run
from .job import Job, network_recipe, train_network
from .token_ids import CONTEXT, REPLY, RETRIEVER, Reading
from .word2vec import starting_embeddings

SHAPE = {"layers", "hidden", "width", "heads", "feed_forward", "dropout", "tie_output"}

# A network's vocabulary, and how it reads contexts and replies.
Tokens = tuple[Vocabulary, tuple[Reading, Reading]]


def retriever(run: Run, split: Result, word2vec: Result) -> Result:
    tokens = partial(retriever_tokens, run, word2vec)
    return train(run, "retriever", "Siamese", tokens, split, word2vec)


def generator(run: Run, split: Result, word2vec: Result) -> Result:
    tokens = partial(decoder_tokens, run.settings.generator, split)
    return train(run, "generator", "Transformer", tokens, split, word2vec)


def seq2seq(run: Run, split: Result, word2vec: Result) -> Result:
    tokens = partial(decoder_tokens, run.settings.seq2seq, split)
    return train(run, "seq2seq", "Seq2Seq", tokens, split, word2vec)


def retriever_tokens(run: Run, word2vec: Result) -> Tokens:
    counts = load_counts(word2vec.output.file("counts.parquet"))
    size, min_count = run.settings.retriever.vocabulary, run.settings.word2vec.min_count
    return Vocabulary.build(counts, size, min_count, spell=True), (RETRIEVER, RETRIEVER)


def decoder_tokens(settings: DecoderSettings, split: Result) -> Tokens:
    counts = load_counts(split.output.file("words.parquet"))
    vocabulary = Vocabulary.build(
        counts, settings.vocabulary, settings.min_count, settings.spell_rare_words
    )
    return vocabulary, (CONTEXT, REPLY)


def train(
    run: Run, stage: str, kind: str, tokens: Callable[[], Tokens], split: Result, word2vec: Result
) -> Result:
    def make_job() -> Job:
        settings: TrainingSettings = getattr(run.settings, stage)
        vocabulary, readings = tokens()
        table = starting_embeddings(word2vec.output, vocabulary, settings.seed)
        shape = {"kind": kind, "dimensions": table.shape[1]} | settings.model_dump(include=SHAPE)
        return Job(shape, vocabulary, {"embedding.weight": table}, readings)

    recipe = network_recipe(run, stage, split, word2vec.output.digests, __name__)
    return train_network(run, recipe, split, make_job)
