"""The `ranker` stage: a query-to-reply model, started from a pretrained BERT or from nothing."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...chat.tokens import RANKER_TOKENS, ranker_ids, ranker_tokens
from ...models.sequences import Sequences
from ...settings.networks import RankerSettings
from ...storage.pairs import row_groups
from ...text.vocabulary import Vocabulary
from ..corpus.words import load_counts
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run
from .base_model import check_coverage, fetch_base, ranker_base, read_base
from .job import Job, context_words, network_recipe, response_words, train_network

OWN_VOCABULARY = 8000
LEAST_LATER_TURNS = 200
SWITCHED_EVERY = 10
PROJECTED_TEXTS = 256
SHAPE = {"layers", "width", "heads", "feed_forward", "dimensions", "dropout"}


def ranker(run: Run, split: Result) -> Result:
    base = fetch_base(run)

    def job() -> Job:
        made = ranker_job(run.settings.ranker, base, token_counts(split), has_history(split))
        return with_projection(made, split) if base else made

    return train_network(run, ranker_recipe(run, split, base), split, job)


def check_base(run: Run, split: Result) -> None:
    """Fetch and try the base before anything trains, so that a wrong one costs no time."""
    if (base := fetch_base(run)) and not run.found(ranker_recipe(run, split, base)):
        ranker_job(run.settings.ranker, base, token_counts(split))


def ranker_recipe(run: Run, split: Result, base: Path | None) -> Recipe:
    model = ranker_base(run.settings)
    return network_recipe(run, "ranker", split, model and base and model.version(base), __name__)


def ranker_job(
    settings: RankerSettings, base: Path | None, counts: Counter[str], history: bool = False
) -> Job:
    shape = {"kind": "Ranker", "positions": RANKER_TOKENS, "reads_history": history}
    shape |= settings.model_dump(include=SHAPE)
    if base:
        own_shape, vocabulary, initial = read_base(base, settings.layers)
        check_coverage(base, vocabulary, counts)
        shape |= own_shape | {"frozen": max(0, own_shape["layers"] - settings.trained_layers)}
        initial["roles.weight"] = np.zeros((2 + history, own_shape["width"]), np.float32)
    else:
        vocabulary, initial = Vocabulary.build(counts, OWN_VOCABULARY, min_count=1, spell=True), {}
    contexts = with_history if history else context_words
    return Job(shape, vocabulary, initial, (ranker_ids, ranker_ids), (contexts, response_words))


def with_projection(job: Job, split: Result) -> Job:
    """The job, with a last layer that starts from how the base sees this corpus."""
    from ...models.bert import starting_projection

    pairs = next(row_groups(split.output.file("train.parquet").checked(), ["context_words"]))
    texts = pairs[0][:: max(1, len(pairs) // PROJECTED_TEXTS)].to_pylist()
    ids = Sequences.of(ranker_ids(job.vocabulary, words) for words in texts)
    shape = job.shape | {"vocabulary": len(job.vocabulary)}
    return replace(job, initial=job.initial | starting_projection(shape, job.initial, ids))


def has_history(split: Result) -> bool:
    """Whether enough training pairs have earlier turns to teach what those are good for."""
    groups = row_groups(split.output.file("train.parquet").checked(), ["history"])
    later = (int(np.count_nonzero(pc.list_value_length(rows["history"]))) for rows in groups)
    return sum(later) >= LEAST_LATER_TURNS


def with_history(pairs: pa.Table) -> Sequence[list[Any]]:
    """The contexts, and their earlier turns.

    Some pairs lose theirs, and some that have none borrow another conversation's. These teach
    that a conversation may begin anywhere, and that its topic may change.
    """
    histories = pairs["history"].to_pylist()
    real = [turns for turns in histories if turns] or [[]]
    rng = random.Random(0)
    for at in range(0, len(histories), SWITCHED_EVERY):
        histories[at] = [] if histories[at] else rng.choice(real)
    return [*context_words(pairs), histories]


def token_counts(split: Result) -> Counter[str]:
    """How often the training pairs hold each of the ranker's tokens."""
    counts: Counter[str] = Counter()
    for word, count in load_counts(split.output.file("words.parquet")).items():
        for token in ranker_tokens([word]):
            counts[token] += count
    return counts
