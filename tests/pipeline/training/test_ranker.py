import json
import socket
from collections import Counter

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file
from toy import build, toy_pairs, write_tsv
from transformers import AutoModel, BertConfig, BertForMaskedLM, BertModel, BertTokenizer

from huiying.chat.tokens import ranker_ids
from huiying.models.ranker import ACTIVATIONS, REPLY, Ranker
from huiying.pipeline.training.ranker import ranker_job
from huiying.settings import load_settings
from huiying.storage.errors import UserError

TOKENS = ["[PAD]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##好", *"你好吗？", "ok"]
SIZES = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}


def saved_bert(folder, kind=BertModel, **more):
    torch.manual_seed(0)
    sizes = SIZES | {"vocab_size": len(TOKENS), "num_hidden_layers": 3, "initializer_range": 0.3}
    kind(BertConfig(**sizes, **more)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(TOKENS) + "\n", "utf-8")
    return folder


@pytest.fixture
def base(tmp_path):
    return saved_bert(tmp_path / "base")


def job_from(base):
    return ranker_job(load_settings(["ranker.layers=2"]).ranker, base, Counter("你好吗"))


def assert_starts_as_transformers_does(base):
    job = job_from(base)
    shape = {name: size for name, size in job.shape.items() if name != "kind"}
    ranker = Ranker(len(job.vocabulary), **shape).eval()
    ranker.project = torch.nn.Identity()
    ranker.load_state_dict({name: torch.tensor(array) for name, array in job.initial.items()})
    ours = ranker(torch.tensor([ranker_ids(job.vocabulary, ["你好", "OK", "龘", "？"])]), REPLY)

    tokens = BertTokenizer.from_pretrained(base, do_lower_case=True)(
        "你好OK龘？", return_tensors="pt"
    )
    states = AutoModel.from_pretrained(base)(**tokens, output_hidden_states=True).hidden_states
    expected = torch.nn.functional.normalize(states[2].mean(1))
    torch.testing.assert_close(ours, expected, atol=2e-6, rtol=0)


@pytest.mark.parametrize(
    "more",
    [
        *({"hidden_act": name} for name in ACTIVATIONS),
        {"layer_norm_eps": 0.01},
        {"type_vocab_size": 1},
        {"kind": BertForMaskedLM},
    ],
    ids=str,
)
def test_the_ranker_starts_as_the_first_layers_of_bert(tmp_path, more):
    assert_starts_as_transformers_does(saved_bert(tmp_path / "base", **more))


def test_the_vocabulary_may_be_in_the_tokenizers_file(base):
    BertTokenizer.from_pretrained(base).save_pretrained(base)
    (base / "vocab.txt").unlink()
    assert_starts_as_transformers_does(base)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "roformer"}, "is not a BERT"),
        ({"hidden_act": "mish"}, "activation mish"),
        ({"position_embedding_type": "relative_key"}, "relative_key positions"),
        ({"is_decoder": True}, "is a decoder"),
        ({"max_position_embeddings": 32}, "fewer than 64"),
        ({"intermediate_size": 32}, "another size"),
        ({"num_attention_heads": 3}, "cannot be read"),
    ],
)
def test_a_configuration_that_would_compute_otherwise_is_refused(base, change, message):
    config = base / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(UserError, match=message):
        job_from(base)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: {f"other.{name}": each for name, each in weights.items()}, "lacks"),
        (lambda weights: {n: each for n, each in weights.items() if "layer.1." not in n}, "lacks"),
        (lambda weights: {name: each / 0 for name, each in weights.items()}, "no numbers"),
    ],
)
def test_weights_that_would_stay_random_are_refused(base, change, message):
    save_file(change(dict(load_file(base / "model.safetensors"))), base / "changed")
    (base / "changed").replace(base / "model.safetensors")
    with pytest.raises(UserError, match=message):
        job_from(base)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.txt", "\n".join([*TOKENS[:6], "the", "你"]), "only 33% of the corpus's Chinese"),
        ("vocab.txt", "\n".join([*TOKENS, "多"]), "more tokens than its 12"),
        ("vocab.txt", "\n".join(TOKENS[1:]), r"no \[PAD\]"),
        ("config.json", "{", "cannot be read"),
        ("model.safetensors", "a pointer to a large file", "cannot be read"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(base, name, content, message):
    (base / name).write_text(content, "utf-8")
    with pytest.raises(UserError, match=message) as refusal:
        job_from(base)
    assert "\n" not in str(refusal.value)


def test_an_unreachable_hub_stops_the_run_before_any_training(workspace, tmp_path, monkeypatch):
    corpus = write_tsv(tmp_path / "corpus.tsv", toy_pairs(30))
    with socket.socket() as closed:  # bound but not listening, so that it refuses
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        with pytest.raises(UserError, match=r"HF_ENDPOINT.*FOLDER.*ranker\.base=none"):
            build(workspace.root, corpus, overrides=["ranker.base=nobody/nothing"])
    assert not workspace.stage("word2vec").exists()


def test_a_folder_that_is_no_bert_is_refused(workspace, tmp_path, base):
    (base / "vocab.txt").unlink()
    corpus = write_tsv(tmp_path / "corpus.tsv", toy_pairs(30))
    with pytest.raises(UserError, match=r"has no vocab\.txt"):
        build(workspace.root, corpus, overrides=[f"ranker.base={base}"])


def test_a_base_that_cannot_read_the_corpus_is_refused_before_any_training(
    workspace, tmp_path, base
):
    corpus = write_tsv(tmp_path / "corpus.tsv", toy_pairs(30))
    with pytest.raises(UserError, match="of the corpus's Chinese characters"):
        build(workspace.root, corpus, overrides=[f"ranker.base={base}"])
    assert not workspace.stage("word2vec").exists()
