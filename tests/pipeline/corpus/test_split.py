import pyarrow.parquet as pq
import pytest
from toy import build, toy_pairs, write_tsv

from huiying.crawler import shards
from huiying.storage.errors import UserError


def split_of(workspace, path, pairs, **options):
    return build(workspace.root, write_tsv(path, pairs), until="split", **options)["split"].output


def parts(output):
    table = pq.read_table(output.path / "pairs.parquet").to_pydict()
    return dict(zip(table["context"], table["part"], strict=True))


def test_a_growing_corpus_moves_no_pair(workspace, tmp_path):
    before = parts(split_of(workspace, tmp_path / "a.tsv", toy_pairs(2100)))
    after = parts(split_of(workspace, tmp_path / "b.tsv", toy_pairs(3000)[::-1]))
    assert set(before.values()) == {"train", "valid", "test"}
    assert {context: after[context] for context in before} == before


def test_training_sees_no_held_out_row(workspace, tmp_path):
    output = split_of(workspace, tmp_path / "a.tsv", toy_pairs(2100))
    words = pq.read_table(output.path / "train.parquet")["context_words"].to_pylist()
    assert set(map("".join, words)) == {c for c, part in parts(output).items() if part == "train"}


def test_a_small_corpus_holds_nothing_out(workspace, tmp_path):
    assert set(parts(split_of(workspace, tmp_path / "a.tsv", toy_pairs(1999))).values()) == {
        "train"
    }


def test_supplied_files_are_scored_once_per_context_and_never_served(workspace, tmp_path):
    held_out = [
        ("你在哪里过年", "回老家"),
        ("你在哪里过年", "留在城里"),
        ("晚饭吃了没", "刚放下碗"),
    ]
    file = write_tsv(tmp_path / "held.tsv", held_out)
    other = write_tsv(tmp_path / "other.tsv", [("今天冷不冷", "穿了两件毛衣")])
    overrides = (f"split.valid={other}", f"split.test={file}")
    output = split_of(workspace, tmp_path / "a.tsv", toy_pairs(2100), overrides=overrides)
    assert parts(output) == {context: "train" for context, _ in toy_pairs(2100)}
    assert pq.read_table(output.path / "test.parquet")["response"].to_pylist() == [
        "回老家",
        "刚放下碗",
    ]


def test_under_twenty_pairs_is_refused_and_the_last_corpus_stays(workspace, tmp_path):
    split_of(workspace, tmp_path / "good.tsv", toy_pairs(20))
    with pytest.raises(UserError, match="Only 19 pairs"):
        split_of(workspace, tmp_path / "bad.tsv", toy_pairs(19))
    assert workspace.saved_sources().corpus == (str(tmp_path / "good.tsv"),)


def test_a_sheet_of_one_row_is_enough_and_stays_as_written(workspace, tmp_path):
    row = ("[会员]打400-123-4567能退嗎", "能，请打13912345678")
    sheet = str(write_tsv(tmp_path / "faq.tsv", [row]))
    output = build(workspace.root, curated=(sheet,), until="split")["split"].output
    (pair,) = pq.read_table(output.path / "pairs.parquet").to_pylist()
    assert (pair["context"], pair["response"], pair["part"]) == (*row, "train")


def test_no_network_learns_a_sheet_that_has_a_corpus_beside_it(workspace, tmp_path):
    sheet = str(write_tsv(tmp_path / "faq.tsv", [("月卡多少钱", "三百元")]))
    output = split_of(workspace, tmp_path / "a.tsv", toy_pairs(20), curated=(sheet,))
    assert parts(output)["月卡多少钱"] == "curated"
    assert pq.read_metadata(output.path / "train.parquet").num_rows == 20


def test_a_renamed_corpus_retrains_nothing(copied, tmp_path):
    results = build(copied.root, (tmp_path / "corpus.tsv").rename("new.tsv"), until="ranker")
    assert all(results[network].cached for network in ("retriever", "generator", "ranker"))


def test_how_to_read_a_corpus_is_remembered_with_it(workspace, tmp_path):
    split_of(workspace, tmp_path / "a.tsv", toy_pairs(50), overrides=["read.max_pairs=30"])
    assert len(parts(build(workspace.root, until="split")["split"].output)) == 30
    assert len(parts(split_of(workspace, tmp_path / "b.tsv", toy_pairs(50)))) == 50


def test_a_corpus_folder_may_hold_the_workspace(workspace, tmp_path):
    write_tsv(tmp_path / "a.tsv", toy_pairs(50))
    assert len(parts(build(workspace.root, tmp_path, until="split")["split"].output)) == 50


def test_a_damaged_crawled_shard_is_named(workspace):
    rows = [{"context": context, "response": response} for context, response in toy_pairs(50)]
    shards.write(workspace, "1.parquet", rows)
    (path,) = workspace.crawled_shards()
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content)
    with pytest.raises(UserError, match=r"1\.parquet are damaged"):
        build(workspace.root, until="read")
