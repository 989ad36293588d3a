"""The ranker's pretrained base: find it, and read it rightly or refuse it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...chat.tokens import RANKER_TOKENS
from ...settings import Settings
from ...storage.errors import UserError
from ...storage.files import read_json
from ...text.vocabulary import SPECIALS, Vocabulary
from ..runtime.run import Run
from .hub import WEIGHTS, Pretrained

FILES = ("config.json", ("vocab.txt", "tokenizer.json"), WEIGHTS)
REMEDY = "go without one: --set ranker.base=none"
BERT_SPECIALS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")  # in the order of ours
LEAST_COVERAGE = 0.8  # of the corpus's Chinese characters; English BERTs have a quarter or less


def ranker_base(settings: Settings) -> Pretrained | None:
    """The model that `ranker.base` names, if it names one."""
    name = settings.ranker.base
    return None if name.lower() == "none" else Pretrained("ranker.base", name, FILES, REMEDY)


def fetch_base(run: Run) -> Path | None:
    """The base model's folder, if there is to be one."""
    base = ranker_base(run.settings)
    return base.fetch(run) if base else None


def refusal(folder: Path, fault: str) -> UserError:
    return UserError(
        f"The ranker.base in {folder} {fault}. "
        f"Name a Chinese BERT, such as google-bert/bert-base-chinese, or {REMEDY}."
    )


def read_base(
    folder: Path, layers: int
) -> tuple[dict[str, Any], Vocabulary, dict[str, np.ndarray]]:
    """The shape, vocabulary and weights of a `Ranker` that is this BERT's first layers.

    They are converted because answering through `AutoModel` would more than double the start-up.
    """
    from ...models.bert import layer_weights

    try:
        bert, listed = load_bert(folder, layers), listed_tokens(folder)
    except UserError:
        raise
    except Exception as error:  # each file format fails in its own way
        cause = str(error).strip().partition("\n")[0]
        raise refusal(folder, f"cannot be read ({type(error).__name__}: {cause:.200})") from None
    config, weights = bert.config, bert.state_dict()
    if lacking := [token for token in BERT_SPECIALS if token not in listed]:
        raise refusal(folder, f"has no {lacking[0]} in its vocabulary")
    if max(listed.values()) >= config.vocab_size:
        raise refusal(folder, f"lists more tokens than its {config.vocab_size:,} embeddings")
    # Word pieces and markers are left out: a word outside the vocabulary is spelt instead.
    tokens = [token for token in listed if token.isalnum() or len(token) == 1]
    rows = [listed[token] for token in (*BERT_SPECIALS, *tokens)]
    initial = layer_weights(weights, config.num_hidden_layers) | {
        "embedding.weight": weights["embeddings.word_embeddings.weight"][rows],
        # Every text is read as BERT's first sentence: it has never seen a second one alone.
        "positions.weight": weights["embeddings.position_embeddings.weight"][:RANKER_TOKENS]
        + weights["embeddings.token_type_embeddings.weight"][0],
    }
    shape = {
        "layers": config.num_hidden_layers,
        "width": config.hidden_size,
        "heads": config.num_attention_heads,
        "feed_forward": config.intermediate_size,
        "activation": config.hidden_act,
        "epsilon": config.layer_norm_eps,
    }
    arrays = {name: tensor.contiguous().numpy() for name, tensor in initial.items()}
    return shape, Vocabulary([*SPECIALS, *tokens], spell=True), arrays


def load_bert(folder: Path, layers: int) -> Any:
    """The first layers, as `transformers` loads them. It would leave missing weights random."""
    import torch
    from transformers import BertConfig, BertModel
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if fault := unsupported(read_json(folder / "config.json")):
        raise refusal(folder, fault)
    config = BertConfig.from_pretrained(folder)
    config.num_hidden_layers = min(layers, config.num_hidden_layers)
    loaded: Any = BertModel.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        add_pooling_layer=False,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    bert, report = loaded
    faults = {
        "lacks the weights": report["missing_keys"],
        "has another size than config.json gives for": [n for n, *_ in report["mismatched_keys"]],
        "has weights that are no numbers in": [
            name for name, weight in bert.named_parameters() if not weight.isfinite().all()
        ],
    }
    for fault, names in faults.items():
        if names:
            raise refusal(folder, f"{fault} {min(names)} ({len(names)} in all)")
    return bert


def unsupported(config: Mapping[str, Any]) -> str | None:
    """What this configuration computes that `Ranker` does not."""
    from ...models.ranker import ACTIVATIONS

    if config.get("model_type") != "bert":
        return f"is not a BERT (its model_type is {config.get('model_type')})"
    if config.get("hidden_act", "gelu") not in ACTIVATIONS:
        return f"has the activation {config['hidden_act']}, not one of {', '.join(ACTIVATIONS)}"
    if config.get("position_embedding_type", "absolute") != "absolute":
        return f"has {config['position_embedding_type']} positions, not absolute ones"
    if config.get("max_position_embeddings", RANKER_TOKENS) < RANKER_TOKENS:
        return f"reads fewer than {RANKER_TOKENS} tokens"
    return "is a decoder" if config.get("is_decoder") else None


def listed_tokens(folder: Path) -> dict[str, int]:
    """Each token's row in the embeddings."""
    if not (folder / "vocab.txt").is_file():
        return dict(read_json(folder / "tokenizer.json")["model"]["vocab"])
    with (folder / "vocab.txt").open(encoding="utf-8-sig") as lines:
        return {token: row for row, line in enumerate(lines) if (token := line.rstrip("\n"))}


def check_coverage(folder: Path, vocabulary: Vocabulary, counts: Mapping[str, int]) -> None:
    """Refuse a base that would read the corpus, whose tokens these are, as unknown."""
    chinese = {token: count for token, count in counts.items() if "一" <= token <= "鿿"}
    known = sum(count for token, count in chinese.items() if token in vocabulary.ids)
    if known < LEAST_COVERAGE * (total := sum(chinese.values())):
        raise refusal(folder, f"knows only {known / total:.0%} of the corpus's Chinese characters")
