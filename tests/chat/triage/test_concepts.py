import pytest
from hypothesis import given
from hypothesis import strategies as st

from huiying.chat.triage.concepts import concepts_of, cut, number_value
from huiying.chat.triage.difference import Difference
from huiying.chat.triage.follow_up import left_over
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
        ("上海到北京的运费是多少", "北京到上海的运费是多少", True),
        ("年卡能升级成月卡吗", "月卡能升级成年卡吗", True),
        ("满20减100吗", "满100减20吗", True),
        ("换私教可以吗", "私教能换吗", False),
        ("运费多少 从北京到上海", "北京到上海的运费是多少", False),
        ("周三营业吗", "周五到周一营业吗", True),
        ("周日营业吗", "周五到周一营业吗", False),
        ("周末开门吗", "周六开门吗", True),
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


def test_asking_again_does_not_pick_the_opposite():
    assert picked("怎么自动续费", ["怎么取消自动续费"]) is None
    assert picked("能退款吗", ["为什么不能退款"]) is None


def test_the_signs_of_a_name_count():
    assert Difference(concepts_of("C#课程多少钱"), concepts_of("C++课程多少钱"), ()).added


@pytest.mark.parametrize(
    ("earlier", "message", "row", "is_whole"),
    [
        ("有儿童游泳课吗", "多少钱", "游泳课多少钱", False),
        ("有游泳课吗", "多少钱", "游泳课多少钱", True),
        ("年卡多少钱", "那季卡呢", "季卡多少钱", True),
        ("怎么预约团课", "怎么取消呢", "怎么取消团课预约", True),
    ],
)
def test_a_follow_up_keeps_what_narrowed_the_question_before(earlier, message, row, is_whole):
    difference = Difference(concepts_of(message), concepts_of(row), ())
    assert (left_over(difference, concepts_of(earlier)) == 0) is is_whole


def test_an_offer_is_read_back():
    questions = ["1.5升的多少钱", "2 号线怎么坐？"]
    assert offered_in(offer("你是想问：", questions)) == questions
