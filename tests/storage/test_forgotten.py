import itertools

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
