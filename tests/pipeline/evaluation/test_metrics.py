import math
import random
from collections import Counter

import jieba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import toy_pairs

from huiying.pipeline.evaluation.bootstrap import MIN_EXAMPLES, Estimate, weights
from huiying.pipeline.evaluation.metrics import distinct, rotations, statistics
from huiying.pipeline.evaluation.recall import line_ups, recalled

QUERIES, REFERENCES = map(list, zip(*toy_pairs(220), strict=True))
# Right for one query in three, and otherwise another query's reply, cut short.
REPLIES = [text if at % 3 == 0 else REFERENCES[at - 7][:6] for at, text in enumerate(REFERENCES)]


def plain_words(text):
    return [word for word in jieba.lcut(text) if any(map(str.isalnum, word))]


def plain_letters(text):
    return [letter for letter in text if letter.isalnum()]


def plain_bleu(replies, references, order, cut=plain_words):
    """Papineni et al.'s definition, with no code from the product or sacrebleu."""
    replies, references = ([cut(text) for text in side] for side in (replies, references))
    product = 1.0
    for n in range(1, order + 1):
        said, wanted = (
            [Counter(zip(*(tokens[at:] for at in range(n)), strict=False)) for tokens in side]
            for side in (replies, references)
        )
        matches = sum((one & other).total() for one, other in zip(said, wanted, strict=True))
        product *= matches / sum(grams.total() for grams in said)
    shortfall = sum(map(len, references)) / sum(map(len, replies))
    return 100 * min(1, math.exp(1 - shortfall)) * product ** (1 / order)


@pytest.mark.parametrize(
    "replies", [REPLIES, [text * 2 for text in REPLIES]], ids=["short", "long"]
)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_bleu_agrees_with_a_second_implementation(replies, order):
    found = statistics(QUERIES, replies, REFERENCES).values()
    assert found[f"bleu_{order}"] == pytest.approx(plain_bleu(replies, REFERENCES, order))
    by_letter = plain_bleu(replies, REFERENCES, order, plain_letters)
    assert found[f"char_bleu_{order}"] == pytest.approx(by_letter)


def test_gain_is_bleu_less_its_mean_over_ten_rotations():
    chance = [
        plain_bleu(REPLIES, REFERENCES[by:] + REFERENCES[:by], 2) for by in range(20, 220, 20)
    ]
    expected = plain_bleu(REPLIES, REFERENCES, 2) - np.mean(chance)
    assert statistics(QUERIES, REPLIES, REFERENCES).values()["gain"] == pytest.approx(expected)


def test_no_rotation_gives_a_query_its_own_reference():
    assert [rotations(count) for count in (1, 2, 4)] == [[], [1], [1, 2, 3]]
    assert len(rotations(11)) == 10


def test_a_constant_and_a_parrot_are_exposed():
    constant = statistics(QUERIES, [REFERENCES[0]] * 220, REFERENCES).estimates()
    assert constant["bleu_2"].low > 0
    assert constant["gain"].value == 0 == constant["gain"].sign
    assert constant["top_10"].value == 1
    assert statistics(QUERIES, QUERIES, REFERENCES).values()["echo"] == 1


def test_figures_worked_out_by_hand():
    replies = ["我们 喜欢 北京！", "我们 喜欢", "。。。", "上海"]
    found = statistics(["喜欢北京", "你好", "你好", "去上海吗"], replies, replies).values()
    assert found["distinct_1"] == 4 / 6
    assert found["distinct_2"] == 2 / 6  # over words, not over bigrams
    assert (found["echo"], found["length"], found["empty"]) == (0.5, 3, 0.25)
    many = [f"第{n}句" for n in range(20)] + ["好"] * 5
    assert statistics(many, many, many).values()["top_10"] == 14 / 25


def test_empty_replies_are_misses_and_are_not_left_out():
    half = [text if at % 2 else "" for at, text in enumerate(REFERENCES)]
    found = statistics(QUERIES, half, REFERENCES).values()
    assert found["bleu_1"] == pytest.approx(plain_bleu(half, REFERENCES, 1))
    assert found["bleu_1"] < 50
    silent = statistics(QUERIES, [""] * 220, REFERENCES).values()
    assert {name for name, value in silent.items() if value} == {"empty", "top_10"}


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.text("好的a1 。\n😀", max_size=5)] * 3), min_size=1, max_size=35))
def test_no_metric_is_ever_nan(rows):
    for estimate in statistics(*zip(*rows, strict=True)).estimates().values():
        assert all(math.isfinite(figure) for figure in estimate if figure is not None)
        assert (estimate.low is None) == (len(rows) < MIN_EXAMPLES)


def test_a_resample_scores_as_the_resampled_pairs_do():
    rows = np.repeat(np.arange(220), weights(220)[5].astype(int))
    expected = plain_bleu([REPLIES[at] for at in rows], [REFERENCES[at] for at in rows], 2)
    assert statistics(QUERIES, REPLIES, REFERENCES).draws["bleu_2"][5] == pytest.approx(expected)


def test_the_interval_of_a_share_is_the_binomial_one():
    hits = np.arange(220) < 88
    recall = statistics(QUERIES, REPLIES, REFERENCES, hits).estimates()["recall"]
    margin = 1.96 * math.sqrt(0.4 * 0.6 / 220)
    assert recall == pytest.approx((0.4, 0.4 - margin, 0.4 + margin), abs=0.01)


def test_pairing_finds_a_difference_that_separate_intervals_hide():
    better, worse = (
        statistics(QUERIES, REPLIES, REFERENCES, np.arange(220) < hits) for hits in (110, 100)
    )
    assert better.estimates()["recall"].low < worse.estimates()["recall"].value
    assert better.minus(worse)["recall"].sign == 1
    assert worse.minus(better)["recall"].sign == -1
    assert better.minus(worse)["gain"] == (0, 0, 0)


def test_the_interval_of_distinct_covers_the_mean_of_fresh_samples():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(100):
        replies = [tuple(rng.zipf(1.3, rng.integers(1, 9))) for _ in range(200)]
        found.append(Estimate.of(distinct(replies, 1, weights(200))))
    values = [estimate.value for estimate in found]
    assert sum(low <= np.mean(values) <= high for _, low, high in found) >= 90
    assert np.mean([high - low for _, low, high in found]) < 1.5 * 3.92 * np.std(values)


def test_line_ups_are_fixed_and_never_repeat_the_true_reply():
    rows = line_ups(REFERENCES)
    assert (rows == line_ups(REFERENCES)).all()
    assert rows[:, 0].tolist() == list(range(220))
    for true, *others in rows:
        assert len(set(others)) == 9
        assert REFERENCES[true] not in [REFERENCES[row] for row in others]
    assert line_ups(list("一二三四五六七八九")) is None
    assert line_ups(["好"] * 50) is None


def test_recall_counts_ties_and_nan_as_misses_and_chance_is_a_tenth():
    scores = np.array([[2, 1, 0], [1, 1, 0], [0, 1, 0], [math.nan, 0, 0]])
    assert recalled(scores).tolist() == [True, False, False, False]
    rng = random.Random(0)
    chance = np.array([[rng.random() for _ in range(10)] for _ in range(4000)])
    assert recalled(chance).mean() == pytest.approx(0.1, abs=0.015)
