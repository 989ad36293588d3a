"""The `retriever`, `generator` and `seq2seq` stages: networks that start from word2vec."""

from ...chat.tokens import context_ids, reply_ids, retriever_ids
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
    return train_network(run, recipe, split, lambda: job_for(run, stage, split, word2vec))


def job_for(run: Run, stage: str, split: Result, word2vec: Result) -> Job:
    """The retriever reads terms, as word2vec does. The generators read and write every word."""
    settings = getattr(run.settings, stage)
    if stage == "retriever":
        counts, tokenisers = word2vec.output.file("counts.parquet"), (retriever_ids, retriever_ids)
        min_count, spell = run.settings.word2vec.min_count, True
    else:
        counts, tokenisers = split.output.file("words.parquet"), (context_ids, reply_ids)
        min_count, spell = settings.min_count, settings.spell_rare_words
    vocabulary = Vocabulary.build(load_counts(counts), settings.vocabulary, min_count, spell)
    table = starting_embeddings(word2vec.output, vocabulary, settings.seed)
    shape = settings.model_dump(include=SHAPE) | {"dimensions": table.shape[1]}
    return Job(shape | {"kind": KINDS[stage]}, vocabulary, {"embedding.weight": table}, tokenisers)
