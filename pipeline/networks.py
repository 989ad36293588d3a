"""The `retriever`, `generator` and `seq2seq` stages: networks that start from word2vec."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain

from ..chat.tokens import context_ids, reply_ids, retriever_ids
from ..settings.networks import DecoderSettings, TrainingSettings
from ..text.terms import hit_stop_words, terms
from ..text.vocabulary import Vocabulary
from .run import Result, Run
from .split import word_lists
from .training import Encode, Job, train_network
from .word2vec import starting_embeddings

SHAPE = {"layers", "hidden", "width", "heads", "feed_forward", "dropout", "tie_output"}

# A network's vocabulary, and how it reads contexts and replies.
Tokens = tuple[Vocabulary, Encode, Encode]


def retriever(run: Run, split: Result, word2vec: Result) -> Result:
    return train(
        run, "retriever", "Siamese", partial(retriever_tokens, run, split), split, word2vec
    )


def generator(run: Run, split: Result, word2vec: Result) -> Result:
    tokens = partial(decoder_tokens, run.settings.generator, split)
    return train(run, "generator", "Transformer", tokens, split, word2vec)


def seq2seq(run: Run, split: Result, word2vec: Result) -> Result:
    tokens = partial(decoder_tokens, run.settings.seq2seq, split)
    return train(run, "seq2seq", "Seq2Seq", tokens, split, word2vec)


def retriever_tokens(run: Run, split: Result) -> Tokens:
    texts = word_lists(split.output.file("train.parquet"))
    counts = Counter(chain.from_iterable(terms(words, hit_stop_words()) for words in texts))
    size, min_count = run.settings.retriever.vocabulary, run.settings.word2vec.min_count
    return Vocabulary.build(counts, size, min_count, spell=True), retriever_ids, retriever_ids


def decoder_tokens(settings: DecoderSettings, split: Result) -> Tokens:
    counts = Counter(chain.from_iterable(word_lists(split.output.file("train.parquet"))))
    vocabulary = Vocabulary.build(
        counts, settings.vocabulary, settings.min_count, settings.spell_rare_words
    )
    return vocabulary, context_ids, reply_ids


def train(
    run: Run, stage: str, kind: str, tokens: Callable[[], Tokens], split: Result, word2vec: Result
) -> Result:
    def make_job() -> Job:
        settings: TrainingSettings = getattr(run.settings, stage)
        vocabulary, *encoders = tokens()
        table = starting_embeddings(word2vec.output, vocabulary, settings.seed)
        shape = {"kind": kind, "dimensions": table.shape[1]} | settings.model_dump(include=SHAPE)
        return Job(shape, vocabulary, {"embedding.weight": table}, *encoders)

    modules = [f"models/{kind.lower()}.py", "pipeline/networks.py", "pipeline/word2vec.py"]
    return train_network(run, stage, split, make_job, word2vec.output.digests, modules)
