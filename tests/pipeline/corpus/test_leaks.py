import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import keyed
from toy import build, toy_pairs, write_tsv

from huiying.pipeline.corpus.leaks import EXACT, NEAR, NO_LEAK, leak_kinds

POST, REPLY = "今天下午在江边看到一只很胖的橘猫", "快把它抱回家"


def kinds(held_out, train):
    found = leak_kinds(keyed(held_out), (keyed([pair]) for pair in train))
    return [{NO_LEAK: "", NEAR: "near", EXACT: "exact"}[kind] for kind in found]


@pytest.mark.parametrize(
    ("context", "response", "kind"),
    [
        (POST, REPLY, "exact"),
        (POST + "！！", REPLY + "。", "near"),
        (POST, "它叫什么名字", "near"),
        (POST.replace("下午", "早上"), REPLY, "near"),
        (POST.replace("下午", "早上"), "它叫什么名字", ""),
        ("楼下的小狗没人管", REPLY, ""),  # a common reply gives nothing away
        (POST[::-1], REPLY, ""),
    ],
)
def test_kinds_of_leak(context, response, kind):
    train = [("晚饭吃什么", "面条"), (POST, REPLY)]
    assert kinds([(context, response)], train) == [kind]


@given(st.lists(st.tuples(*[st.text("猫狗a！ ", min_size=1)] * 2), min_size=1, max_size=10))
def test_any_pair_that_was_trained_on_is_an_exact_leak(pairs):
    assert kinds(pairs[::2], pairs) == ["exact"] * len(pairs[::2])


def test_a_planted_copy_of_the_test_set_is_counted_and_left_out(tmp_path):
    test = [
        (f"第{n}届歌会{chr(0x4E50 + n) * 2}开场", f"门票{chr(0x5200 + n)}卖完了") for n in range(30)
    ]
    planted = test[:10] + [(f"{context}！", f"{reply}。") for context, reply in test[10:20]]
    split = build(
        tmp_path / "workspace",
        write_tsv(tmp_path / "corpus.tsv", toy_pairs(100) + planted),
        overrides=[f"split.test={write_tsv(tmp_path / 'test.tsv', test)}"],
        until="split",
    )["split"].output
    counts = {"held_out": 30, "exact_leaks": 10, "near_leaks": 10, "scored": 10}
    assert split.json("counts.json")["test"] == counts
    scored = pd.read_parquet(split.path / "test.parquet")
    assert list(scored.context) == [context for context, _ in test[20:]]
