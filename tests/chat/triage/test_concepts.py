import pytest
from hypothesis import given
from hypothesis import strategies as st

from huiying.chat.triage.concepts import concepts_of, cut, number_value
from huiying.chat.triage.difference import Difference
from huiying.chat.triage.grams import gram_matrix
from huiying.chat.triage.nonsense import is_nonsense
from huiying.chat.triage.suggestions import offer, offered_in, picked

CHINESE = st.text("你们怎么退货不能没周一到五十百千万半两0123.，？ aＡ😀", max_size=30)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("十", 10),
        ("十二", 12),
        ("三十", 30),
        ("两百零五", 205),
        ("一千五", 1500),
        ("二零二五", 2025),
        ("十万", 100_000),
        ("半", 0.5),
        ("2.5", 2.5),
    ],
)
def test_a_number_has_its_value(written, value):
    assert number_value(written) == value


@pytest.mark.parametrize(
    ("message", "question", "conflicts"),
    [
        ("能不能退货", "能退货吗", False),
        ("能退货不", "能退货吗", False),
        ("不能退货吗", "能退货吗", True),
        ("礼拜二几点开门", "工作日几点开门", False),
        ("周日几点开门", "周一到周五几点开门", True),
        ("充五百送多少", "充500送多少", False),
        ("充5000送多少", "充500送多少", True),
        ("洛阳有店吗", "扬州有店吗", True),
        ("柜子怎么退租", "柜子怎么租", True),
        ("龙井什么价格", "龙井保质期多久", True),
    ],
)
def test_some_differences_always_make_another_question(message, question, conflicts):
    difference = Difference(concepts_of(message), concepts_of(question), ())
    assert bool(difference.conflict) is conflicts


@given(CHINESE | st.text(max_size=30))
def test_any_text_is_cut_whole_and_differs_in_nothing_from_itself(text):
    assert "".join(cut(text)) == text
    difference = Difference(concepts_of(text), concepts_of(text), ())
    assert not (difference.added or difference.missing or difference.conflict)
    assert is_nonsense(text) in (True, False)
    assert picked(text, ["怎么退货", "怎么换货"]) in (None, 0, 1)


@given(st.lists(st.text("甲乙丙丁", max_size=6), min_size=1, max_size=5))
def test_shared_columns_are_shared_n_grams(texts):
    grams = [{t[at : at + n] for n in (1, 2, 3) for at in range(len(t) - n + 1)} for t in texts]
    matrix = gram_matrix(texts)
    assert (matrix @ matrix.T).toarray().tolist() == [[len(a & b) for b in grams] for a in grams]


@pytest.mark.parametrize(
    ("message", "question", "differs"),
    [("您好", "你好", False), ("谢谢", "你好", True), ("在吗", "好的", True)],
)
def test_a_text_of_courtesies_alone_keeps_its_meaning(message, question, differs):
    assert bool(Difference(concepts_of(message), concepts_of(question), ()).added) is differs


def test_thanks_pick_no_suggestion():
    assert picked("谢谢你", ["你是谁", "怎么退货"]) is None


def test_an_offer_is_read_back():
    questions = ["1.5升的多少钱", "2 号线怎么坐？"]
    assert offered_in(offer("你是想问：", questions)) == questions
