"""Fetch the sentence encoder, and store it as a release holds it."""

import shutil
from pathlib import Path
from typing import Any

from ...settings import Settings
from ...storage.errors import UserError
from ...storage.files import write_json
from .hub import WEIGHTS, Pretrained

OPTIONAL = (
    *("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"),
    *("tokenizer_config.json", "special_tokens_map.json", "merges.txt", "1_Pooling/config.json"),
    *(f"{number}_Dense/{name}" for number in (2, 3) for name in ("config.json", *WEIGHTS)),
)
TOKENIZER = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spiece.model")
REMEDY = "go without one: --set triage.encoder=none"
PROBES = ["请问周末几点开门？", "会员卡丢了怎么办", "Is WiFi free? 房间 302 的密码是多少"]
MAX_TOKENS = 128


def pretrained_encoder(settings: Settings) -> Pretrained | None:
    if (name := settings.triage.encoder).lower() == "none":
        return None
    return Pretrained("triage.encoder", name, ("config.json", TOKENIZER, WEIGHTS), REMEDY, OPTIONAL)


def write_encoder(source: Path, folder: Path) -> None:
    """Write `encoder/`: as our own network if that gives the same vectors, or else as it is."""
    from ...chat.triage.encoder import LibraryEncoder

    try:
        library = LibraryEncoder(source)
        expected = library(PROBES)
    except Exception as error:  # each architecture and file format fails in its own way
        raise UserError(
            f"The sentence encoder in {source} cannot be loaded ({error!r:.200}). "
            f"Name a sentence-transformers model, or {REMEDY}."
        ) from None
    tokenizer = library.model.tokenizer
    ids = tokenizer(PROBES[0], add_special_tokens=False)["input_ids"]
    if ids.count(tokenizer.unk_token_id) > len(ids) / 3:
        raise UserError(
            f"The sentence encoder in {source} cannot read Chinese. Name one that can, or {REMEDY}."
        )
    (target := folder / "encoder").mkdir()
    if not write_as_ranker(library.model, expected, target):
        library.model.save(str(target), create_model_card=False)
        for file in target.rglob("*.safetensors"):  # written for their owner alone
            shutil.copymode(target / "modules.json", file)


def write_as_ranker(model: Any, expected: Any, folder: Path) -> bool:
    """Write the model as a `Ranker`, if it is a BERT that then gives the `expected` vectors."""
    import torch
    import torch.nn.functional as F
    from safetensors.torch import save

    from ...chat.triage.encoder import token_ids
    from ...models.bert import layer_weights
    from ...models.ranker import Ranker

    bert, config = model[0].auto_model.cpu().state_dict(), model[0].auto_model.config
    if config.model_type != "bert" or expected.shape[1] != config.hidden_size:
        return False
    width, positions = config.hidden_size, min(MAX_TOKENS, config.max_position_embeddings)
    weights = layer_weights(bert, config.num_hidden_layers) | {
        "embedding.weight": F.pad(bert["embeddings.word_embeddings.weight"], (0, 0, 1, 0)),
        "positions.weight": bert["embeddings.position_embeddings.weight"][:positions],
        "roles.weight": bert["embeddings.token_type_embeddings.weight"][[0, 0]],
        "project.weight": torch.eye(width),
        "project.bias": torch.zeros(width),
    }
    shape: dict[str, Any] = {"vocabulary": len(weights["embedding.weight"]), "positions": positions}
    shape |= {"layers": config.num_hidden_layers, "heads": config.num_attention_heads}
    shape |= {"width": width, "feed_forward": config.intermediate_size}
    shape |= {"dimensions": width, "dropout": 0}
    network = Ranker(**shape).eval().requires_grad_(False)
    network.load_state_dict(weights, assign=True)
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(positions)
    with torch.inference_mode():
        found = torch.cat([network(torch.tensor([token_ids(tokenizer, p)]), 0) for p in PROBES])
    if abs(found.numpy() - expected).max() > 1e-3:
        return False
    write_json(folder / "network.json", {"kind": "Ranker"} | shape)
    (folder / "model.safetensors").write_bytes(save(weights))
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return True
