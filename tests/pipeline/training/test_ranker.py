import socket

import huggingface_hub
import pytest
import torch
from toy import build, toy_pairs, write_tsv
from transformers import BertConfig, BertModel, BertTokenizer

from huiying.chat.tokens import ranker_ids
from huiying.models.ranker import REPLY, Ranker
from huiying.pipeline.training.ranker import bert_job
from huiying.settings import load_settings
from huiying.storage.errors import UserError

TOKENS = ["[PAD]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##好", *"你好吗？", "ok"]


@pytest.fixture
def base(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}
    config = BertConfig(vocab_size=len(TOKENS), num_hidden_layers=3, initializer_range=0.3, **sizes)
    BertModel(config).save_pretrained(tmp_path / "base")
    (tmp_path / "base" / "vocab.txt").write_text("\n".join(TOKENS), "utf-8")
    return tmp_path / "base"


def test_the_ranker_starts_as_the_first_layers_of_bert(base):
    job = bert_job(base, load_settings(["ranker.layers=2"]).ranker)
    shape = {name: size for name, size in job.shape.items() if name != "kind"}
    ranker = Ranker(len(job.vocabulary), **shape).eval()
    ranker.project = torch.nn.Identity()
    ranker.load_state_dict({name: torch.tensor(array) for name, array in job.initial.items()})
    ours = ranker(torch.tensor([ranker_ids(job.vocabulary, ["你好", "OK", "龘", "？"])]), REPLY)

    tokens = BertTokenizer.from_pretrained(base)("你好OK龘？", return_tensors="pt")
    states = BertModel.from_pretrained(base)(**tokens, output_hidden_states=True).hidden_states
    expected = torch.nn.functional.normalize(states[2].mean(1))
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)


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
