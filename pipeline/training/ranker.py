"""The `ranker` stage: a query-to-reply model, started from a pretrained BERT or from nothing."""

from collections import Counter
from functools import partial
from pathlib import Path

from ...chat.tokens import RANKER_TOKENS, ranker_tokens
from ...settings.networks import RankerSettings
from ...storage.errors import UserError
from ...text.vocabulary import SPECIALS, Vocabulary
from ..corpus.words import load_counts
from ..runtime.run import Result, Run
from .base_model import fetch_base, ranker_base
from .job import Job, train_network
from .token_ids import RANKER

OWN_VOCABULARY = 8000
BERT_SPECIALS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
# Our name for each part of a layer, and BERT's. Its keys and values are one matrix here.
BERT_PARTS = {
    "attention.query": ["attention.self.query"],
    "attention.key_value": ["attention.self.key", "attention.self.value"],
    "attention.output": ["attention.output.dense"],
    "attention_norm": ["attention.output.LayerNorm"],
    "expand": ["intermediate.dense"],
    "contract": ["output.dense"],
    "feed_forward_norm": ["output.LayerNorm"],
}


def ranker(run: Run, split: Result) -> Result:
    settings = run.settings.ranker
    base = fetch_base(run)
    make_job = partial(bert_job, base, settings) if base else partial(own_job, split, settings)
    model = ranker_base(run.settings)
    return train_network(run, "ranker", split, make_job, model and base and model.version(base))


def job(settings: RankerSettings, vocabulary: Vocabulary, initial: dict, **sizes: int) -> Job:
    names = {"layers", "width", "heads", "feed_forward", "dimensions", "dropout"}
    shape = {"kind": "Ranker", "positions": RANKER_TOKENS} | settings.model_dump(include=names)
    return Job(shape | sizes, vocabulary, initial, (RANKER, RANKER))


def own_job(split: Result, settings: RankerSettings) -> Job:
    counts: Counter[str] = Counter()
    for word, count in load_counts(split.output.file("words.parquet")).items():
        for token in ranker_tokens([word]):
            counts[token] += count
    return job(settings, Vocabulary.build(counts, OWN_VOCABULARY, min_count=1, spell=True), {})


def bert_job(base: Path, settings: RankerSettings) -> Job:
    """Take BERT's embeddings and first layers. Serving then needs no `transformers`."""
    import torch
    from transformers import BertConfig, BertModel
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        config = BertConfig.from_pretrained(base)
        config.num_hidden_layers = min(settings.layers, config.num_hidden_layers)
        bert = BertModel.from_pretrained(base, config=config, dtype=torch.float32).state_dict()
    except Exception as error:  # each file format fails in its own way
        raise UserError(f"The base model in {base} cannot be read ({error}). Replace it.") from None

    listed = (base / "vocab.txt").read_text(encoding="utf-8").split("\n")
    # Word pieces and markers are left out: a word outside the vocabulary is spelt instead.
    rows = [at for at, token in enumerate(listed) if token.isalnum() or len(token) == 1]
    vocabulary = Vocabulary([*SPECIALS, *(listed[at] for at in rows)], spell=True)
    rows = [*map(listed.index, BERT_SPECIALS), *rows]
    initial = {
        "embedding.weight": bert["embeddings.word_embeddings.weight"][rows],
        "positions.weight": bert["embeddings.position_embeddings.weight"][:RANKER_TOKENS],
        # Both roles start as BERT's first sentence: it has never seen a second one alone.
        "roles.weight": bert["embeddings.token_type_embeddings.weight"][[0, 0]],
    }
    for kind in ("weight", "bias"):
        initial[f"norm.{kind}"] = bert[f"embeddings.LayerNorm.{kind}"]
        for layer in range(config.num_hidden_layers):
            for ours, theirs in BERT_PARTS.items():
                parts = [bert[f"encoder.layer.{layer}.{name}.{kind}"] for name in theirs]
                initial[f"layers.{layer}.{ours}.{kind}"] = torch.cat(parts)
    return job(
        settings,
        vocabulary,
        {name: tensor.numpy() for name, tensor in initial.items()},
        layers=config.num_hidden_layers,
        width=config.hidden_size,
        heads=config.num_attention_heads,
        feed_forward=config.intermediate_size,
    )
