import itertools
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from huiying.storage.errors import UserError
from huiying.storage.forgotten import Forgotten

# No letter comes twice in a row, since stretched runs are matched loosely.
LETTERS = st.lists(st.sampled_from("山水火木金土"), max_size=12).map("".join)
TEXTS = LETTERS.filter(lambda text: all(a != b for a, b in itertools.pairwise(text)))


@given(TEXTS.filter(lambda text: 2 <= len(text) <= 4), TEXTS)
def test_hashes_find_what_a_substring_search_finds(phrase, text):
    assert Forgotten("salt").with_phrase(phrase).holds(text) == (phrase in text)


@pytest.mark.parametrize(
    "text",
    [
        "我家住在梧桐巷，门牌是七号",
        "我家 住在 梧桐巷 门牌 是 七号 ！",
        "我家住在梧桐巷，門牌是七號",
        "我家住在梧桐巷[哈哈]门牌是七号",
        "同意//@某人:我家住在梧桐巷，门牌是七号",
    ],
)
def test_a_text_is_recognised_however_it_is_written(text):
    assert Forgotten().with_phrase("我家住在梧桐巷，门牌是七号。").holds(text)


SEPARATORS = st.text("-‐‑–—―−－ー~～·•.．,，、/_ \u3000\u200b()（）", max_size=2)
DIGITS = ("0123456789", "０１２３４５６７８９", "⓪①②③④⑤⑥⑦⑧⑨")


@st.composite
def written_out(draw, number):
    digits = draw(st.sampled_from(DIGITS))
    return "".join(draw(SEPARATORS) * (at > 0) + digits[int(d)] for at, d in enumerate(number))


@given(written_out("13912345678"), written_out("13912345678"), written_out("13912345679"))
def test_a_number_is_the_same_in_any_digits_and_with_anything_between(typed, stored, other):
    forgotten = Forgotten("salt").with_phrase(typed)
    assert forgotten.holds(f"请打{stored}找我")
    assert not forgotten.holds(f"请打{other}找我")


@pytest.mark.parametrize(
    ("typed", "stored", "same"),
    [
        ("枫林路3—201", "在枫林路3-201", True),
        ("13912345678", "一三九 一二三四 五六七八", True),
        ("幺三九幺二三四五六七八", "139-1234-5678", True),
        ("+86 139 1234 5678", "请打13912345678", True),
        ("枫林路3号", "住在楓林路三號", True),
        ("ZhangSan_88", "ｚｈａｎｇｓａｎ８８", True),
        ("七七", "一共177元", False),
        ("77", "七七来了", False),
        ("我家在枫林路3栋201室", "我家在海边", False),
    ],
)
def test_other_spellings_match_and_other_texts_do_not(typed, stored, same):
    assert Forgotten().with_phrase(typed).holds(stored) == same


@pytest.mark.parametrize(
    ("phrase", "text"),  # each phrase as format 1 saved it, under the salt "salt"
    [
        ([809, 15, "cd6ca803452aef4fce18fe66d43bd3b9"], "有事请打139-1234-5678。"),
        ([1859, 11, "51503ff1edc6e8fa133b0c4056d344c3"], "请打139-1234-5678"),
        ([2636, 10, "3caf30b047ab749671bcb5688e2fb203"], "我只会写C++和C#"),
        ([1941, 6, "42ac32843c4615c3d4e05b38e5f90ed6"], "哈哈哈笑死我了"),
        # As that version cleaned it: without the number, but with the address.
        (
            [688, 17, "eabfddf17940e8fc48aa85def2807f29"],
            "我家在枫林路3栋201室，电话13912345678，有空来喝茶",
        ),
    ],
)
def test_hashes_of_format_1_go_on_matching(phrase, text):
    assert Forgotten("salt", [phrase]).holds(text)


def test_only_a_release_of_this_revision_or_a_searched_one_is_known_to_be_clear():
    old = Forgotten().with_phrase("张三")
    new = replace(old, revision=1, cleared=["searched"])
    assert not old.is_absent_from("any", Forgotten(**old.of_texts()))  # format 1 missed spellings
    assert new.is_absent_from("any", Forgotten(**new.of_texts()))
    assert new.is_absent_from("searched", old) and not new.is_absent_from("any", old)


def test_what_cleaning_leaves_of_a_text_takes_no_other_text_with_it():
    forgotten = Forgotten().with_phrase("好的 http://t.cn/abc123")
    assert forgotten.holds("好的")
    assert not forgotten.holds("好的，明天见")


@pytest.mark.parametrize("text", ["", "好", "！！！", "😀😀"])
def test_too_short_a_text_is_refused(text):
    with pytest.raises(UserError, match="more of the text"):
        Forgotten().with_phrase(text)


def test_only_salted_hashes_are_saved(workspace):
    one, other = (Forgotten().with_phrase("secret").adding(posts=["5100000001"]) for _ in "ab")
    assert one.posts != other.posts
    one.write(workspace)
    saved = (workspace.root / "forgotten.json").read_text()
    assert "secret" not in saved and "5100000001" not in saved
    assert Forgotten.read(workspace).holds("my SECRET plan")
