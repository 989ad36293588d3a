from toy import toy_pairs, write_tsv

from huiying.models.store import load_network
from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.request import Request
from huiying.settings import load_settings


def test_the_paper_preset_builds_and_trains_the_published_networks(workspace, tmp_path):
    corpus = (str(write_tsv(tmp_path / "corpus.tsv", toy_pairs(20))),)
    steps = ("retriever.steps=2", "generator.steps=2")
    request = Request(str(workspace.root), corpus, (), "paper", steps, until="generator")
    results = Driver(request).go()

    siamese, transformer = (load_network(results[n].path) for n in ("retriever", "generator"))
    sizes = [(lstm.input_size, lstm.hidden_size) for lstm in siamese.forwards]
    assert sizes == [(300, 256), (512, 256)]
    assert (len(transformer.encoder), len(transformer.decoder)) == (6, 6)
    assert transformer.decoder[0].cross.heads == 8
    assert transformer.widen.weight.shape == (512, 300)
    # Attention 4 × (512² + 512), feed-forward 2 × 512 × 2048 + 2048 + 512, two norms 4 × 512.
    assert sum(weight.numel() for weight in transformer.encoder[0].parameters()) == 3_152_384
    assert results["generator"].output.json("history.json")["step"] == 2
    budget = results["generator"].output.json("training.json")
    assert (budget["learning_rate"], budget["batch_size"], budget["weight_decay"]) == (1e-4, 128, 0)
    assert budget["optimizer"] == "adamw"

    paper = load_settings(["preset=paper"])
    assert (paper.seq2seq.layers, paper.seq2seq.width) == (2, 1024)
    assert (paper.chat.system, paper.chat.k, paper.chat.beam_width) == ("paper", 5, 5)
