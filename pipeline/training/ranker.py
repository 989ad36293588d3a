"""The `ranker` stage: a query-to-reply model, started from a pretrained BERT or from nothing."""

from collections import Counter
from pathlib import Path

from ...chat.tokens import RANKER_TOKENS, ranker_ids, ranker_tokens
from ...settings.networks import RankerSettings
from ...text.vocabulary import Vocabulary
from ..corpus.words import load_counts
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run
from .base_model import check_coverage, fetch_base, ranker_base, read_base
from .job import Job, network_recipe, train_network

OWN_VOCABULARY = 8000
SHAPE = {"layers", "width", "heads", "feed_forward", "dimensions", "dropout"}


def ranker(run: Run, split: Result) -> Result:
    base = fetch_base(run)
    return train_network(
        run,
        ranker_recipe(run, split, base),
        split,
        lambda: ranker_job(run.settings.ranker, base, token_counts(split)),
    )


def check_base(run: Run, split: Result) -> None:
    """Fetch and try the base before anything trains, so that a wrong one costs no time."""
    if (base := fetch_base(run)) and not run.found(ranker_recipe(run, split, base)):
        ranker_job(run.settings.ranker, base, token_counts(split))


def ranker_recipe(run: Run, split: Result, base: Path | None) -> Recipe:
    model = ranker_base(run.settings)
    return network_recipe(run, "ranker", split, model and base and model.version(base), __name__)


def ranker_job(settings: RankerSettings, base: Path | None, counts: Counter[str]) -> Job:
    shape = {"kind": "Ranker", "positions": RANKER_TOKENS} | settings.model_dump(include=SHAPE)
    if not base:
        vocabulary = Vocabulary.build(counts, OWN_VOCABULARY, min_count=1, spell=True)
        return Job(shape, vocabulary, {}, (ranker_ids, ranker_ids))
    own_shape, vocabulary, initial = read_base(base, settings.layers)
    check_coverage(base, vocabulary, counts)
    return Job(shape | own_shape, vocabulary, initial, (ranker_ids, ranker_ids))


def token_counts(split: Result) -> Counter[str]:
    """How often the training pairs hold each of the ranker's tokens."""
    counts: Counter[str] = Counter()
    for word, count in load_counts(split.output.file("words.parquet")).items():
        for token in ranker_tokens([word]):
            counts[token] += count
    return counts
