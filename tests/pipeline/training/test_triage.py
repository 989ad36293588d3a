"""The `triage` stage with a sentence encoder: a tiny stand-in with random weights."""

import shutil
from pathlib import Path

import pytest
import torch
from operating import refresh
from toy import build, toy_pairs, write_tsv

from huiying.chat import Bot
from huiying.chat.triage.encoder import BertEncoder, LibraryEncoder, load_encoder
from huiying.chat.triage.example_files import messages
from huiying.pipeline.runtime.request import Request
from huiying.pipeline.training.sentence_encoder import write_encoder
from huiying.pipeline.training.triage import encoder_outputs
from huiying.settings.triage import TriageSettings
from huiying.storage.errors import UserError

TEXTS = ["周末几点开门", "会员卡丢了怎么办？", "好" * 300]


def stand_in(folder, pooling="mean", letters=None):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = letters or sorted({*"".join(messages("business", "small_talk"))} - {" "})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 128}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained(folder / "bert")
    BertTokenizer({token: at for at, token in enumerate(tokens)}).save_pretrained(folder / "bert")
    modules = [Transformer(str(folder / "bert")), Pooling(16, pooling)]
    SentenceTransformer(modules=modules).save(str(folder / "model"), create_model_card=False)
    return folder / "model"


@pytest.mark.parametrize(("pooling", "kind"), [("mean", BertEncoder), ("cls", LibraryEncoder)])
def test_a_stored_encoder_gives_the_vectors_of_sentence_transformers(tmp_path, pooling, kind):
    from sentence_transformers import SentenceTransformer

    source = stand_in(tmp_path, pooling)
    expected = SentenceTransformer(str(source)).encode(TEXTS, normalize_embeddings=True)
    write_encoder(source, tmp_path)
    stored = load_encoder(tmp_path / "encoder")
    assert isinstance(stored, kind)
    assert stored(TEXTS) == pytest.approx(expected, abs=2e-3)
    files = [path for path in (tmp_path / "encoder").rglob("*") if path.is_file()]
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in files)


def test_an_encoder_without_chinese_is_refused(tmp_path):
    with pytest.raises(UserError, match="cannot read Chinese"):
        write_encoder(stand_in(tmp_path, letters=[*"abc"]), tmp_path)


def test_releases_share_the_encoder_and_a_copy_answers_without_its_source(copied, tmp_path):
    source, sheet = stand_in(tmp_path), write_tsv(tmp_path / "faq.tsv", [("几点开门", "九点。")])
    overrides = [f"triage.encoder={source}"]
    first = build(copied.root, curated=(str(sheet),), overrides=overrides)["release"].path
    shutil.rmtree(source)
    write_tsv(sheet, [("几点开门", "十点。")])
    results = refresh(copied)
    assert "1 added and 1 removed" in results["split"].summary
    second, weights = results["release"].path, Path("encoder/model.safetensors")
    assert first != second and (first / weights).samefile(second / weights)
    assert str(tmp_path) not in (second / "release.json").read_text("utf-8")
    elsewhere = shutil.copytree(second, tmp_path / "elsewhere")
    shutil.rmtree(copied.root)
    replies = Bot.load(elsewhere).reply_many(["请问啥时候开门", "我不想活了"])
    assert (replies[0].text, replies[1].source) == ("十点。", "crisis")


def test_only_the_sample_and_a_chosen_demo_go_without_the_encoder(workspace, tmp_path):
    corpus = (str(write_tsv(tmp_path / "corpus.tsv", toy_pairs(30))),)
    request = Request(str(workspace.root), corpus)
    small = request.for_small_corpus(request.checked()).settings
    assert (small.preset, small.triage.encoder) == ("demo", TriageSettings().encoder)
    for offline in (
        Request(str(workspace.root)),
        Request(str(workspace.root), corpus, preset="demo"),
    ):
        assert encoder_outputs(offline.checked()) == []
