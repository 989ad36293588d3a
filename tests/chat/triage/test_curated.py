"""The choice between rows, with a model that is far surer of one of them than it should be."""

import numpy as np
import pytest

from huiying.chat.triage.curated import CuratedQuestions

SHEET = {"普洱多少钱": "两百元。", "龙井多少钱": "六十元。", "你们几点开门": "九点。"}


def answer(message, favourite, sheet=SHEET):
    questions, answers = list(sheet), list(sheet.values())
    curated = CuratedQuestions(questions, answers, {}, encoder=None)
    (shortlist,) = curated.sheet.compare([message], np.ones(len(sheet), bool))
    chances = np.array([0.99 if questions[row] == favourite else 0.1 for row, *_ in shortlist])
    curated.models = dict.fromkeys(["same", "related"], lambda features: chances)
    certain = curated.judged(shortlist).certain
    return certain and answers[certain.row]


@pytest.mark.parametrize("message", ["多少钱", "请问多少钱", "什么价格"])
@pytest.mark.parametrize("favourite", ["普洱多少钱", "龙井多少钱"])
def test_leaving_out_what_tells_two_rows_apart_chooses_neither(message, favourite):
    assert answer(message, favourite) is None


@pytest.mark.parametrize("message", ["谢谢你", "好的呀", "晚安"])
def test_a_message_with_nothing_of_the_question_does_not_ask_it(message):
    assert answer(message, "你是机器人吗", SHEET | {"你是机器人吗": "是的。"}) is None


def test_naming_it_chooses_that_row():
    assert answer("普洱什么价格", "普洱多少钱") == "两百元。"


def test_rows_with_one_answer_need_no_choice():
    assert answer("多少钱", "普洱多少钱", SHEET | {"龙井多少钱": "两百元。"}) == "两百元。"
