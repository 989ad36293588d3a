import json
from pathlib import Path

import pandas as pd
import pytest
from forgetting import huiying
from serving import variant
from toy import toy_pairs, write_tsv

from huiying.pipeline.experiments.sides import FileSide, common_pairs, open_side
from huiying.storage.errors import UserError
from huiying.storage.releases import open_release


def compared(workspace, *arguments):
    return json.loads(huiying("compare", workspace.root, *arguments, "--json").stdout)


def test_a_release_equals_itself_and_the_settings_that_differ_are_named(copied):
    variant(copied, "other", neutral_share=0.25)  # which a bare bot does not read
    found = compared(copied, "live:tfidf", "other:tfidf")
    assert found["changed"] == 0 and found["pairs"] >= 30
    assert {bound for row in found["differences"].values() for bound in row.values()} == {0}
    assert found["settings"] == {"chat.neutral_share": {"a": 0.1, "b": 0.25}}
    assert open_side("live", copied).settings()["generator.steps"] == 60


def test_a_file_of_unrelated_replies_clearly_loses(trained):
    queries = huiying("queries", trained.root, "live").stdout.splitlines()
    replies = [reply for _, reply in toy_pairs(len(queries), seed=1)]
    Path("peer.txt").write_text("".join(f"{reply}\n" for reply in replies), "utf-8")
    pd.DataFrame({"query": queries, "reply": replies})[::-1].to_csv("peer.csv", index=False)
    found = compared(trained, "live:tfidf", "peer.txt", "--tables", "out")
    assert found["differences"]["gain"]["high"] < 0 and len(found["changed_most"]) == 10
    assert Path("out/scores.tex").exists()
    assert compared(trained, "peer.txt", "peer.csv")["changed"] == 0
    Path("peer.txt").write_text("好的\n", "utf-8")
    with pytest.raises(UserError, match=f"1 lines for {len(queries)} queries"):
        compared(trained, "peer.txt", "live")


def test_no_pair_that_a_release_learnt_from_is_scored(trained):
    stored = pd.read_parquet(open_release(trained).path / "pairs.parquet")
    offered = write_tsv(Path("pairs.tsv"), [*toy_pairs(2400), ("你在哪过年", "回老家")])
    kept = common_pairs([open_side("live", trained)], trained, offered)
    assert {query for query, _ in kept} == {*stored.context[stored.part == "test"], "你在哪过年"}


def test_mismatched_replies_are_not_the_yardstick_whichever_side_has_them(workspace):
    queries, real = map(list, zip(*toy_pairs(50), strict=True))
    sides = [FileSide("", real, queries, said) for said in (real, real[1:] + real[:1])]
    for order in (sides, sides[::-1]):
        assert sorted(common_pairs(order, workspace, None)) == sorted(toy_pairs(50))


@pytest.mark.parametrize(
    ("side", "message"),
    [("nothing", "is no release"), ("previous", "no previous"), ("bad.xlsx", "Cannot read")],
)
def test_a_wrong_side_is_explained(trained, side, message):
    Path("bad.xlsx").write_text("text")
    with pytest.raises(UserError, match=message):
        open_side(side, trained)
