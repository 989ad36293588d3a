from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from huiying.models import sequences
from huiying.text.encoding import text_lines
from huiying.text.terms import character_grams, hit_stop_words, is_echo, terms
from huiying.text.tfidf import Occurrences, TfIdf, term_key
from huiying.text.vocabulary import SPECIALS, UNKNOWN, Vocabulary

WORDS = st.lists(st.text("天地人 a<>s", min_size=1, max_size=3), min_size=1, max_size=8)


def test_stop_words_go_unless_nothing_else_is_left():
    stop_words = hit_stop_words()
    assert terms(["你", "在", "哪", "过年", "？", "OK"], stop_words) == ["过年", "ok"]
    assert terms(["你", "在", "哪", "？"], stop_words) == ["你", "在", "哪"]
    assert terms(["😀"], stop_words) == ["😀"]


def test_an_echo_has_three_fifths_of_its_characters_in_the_query():
    assert is_echo("你在哪过年", "在家过年呢！")
    assert not is_echo("你在哪过年", "回老家过年")
    assert not is_echo("。", "。")


@given(WORDS, st.integers(8, 12))
def test_spelling_loses_no_text(words, size):
    vocabulary = Vocabulary.build(Counter(words), size, min_count=1, spell=True)
    assert vocabulary.decode(vocabulary.encode(words)) == "".join(words)


def test_without_spelling_rare_words_are_unknown():
    vocabulary = Vocabulary.build({"过年": 5, "回家": 2, "哪": 1}, 10, min_count=2, spell=False)
    assert vocabulary.encode(["过年", "回家", "哪", "</s>"]) == [4, 5, UNKNOWN, UNKNOWN]


def test_the_networks_number_special_tokens_as_the_vocabulary_does():
    ids = [sequences.PAD, sequences.UNKNOWN, sequences.START, sequences.END]
    assert [SPECIALS[at] for at in ids] == ["<pad>", "<unk>", "<s>", "</s>"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lines_however_they_were_saved(encoding, newline):
    lines = ["今天几点下班", "周末去哪里玩"]
    assert text_lines(newline.join(lines).encode(encoding)) == lines


@given(st.lists(st.text("好吃的a B，", min_size=1), min_size=2, max_size=6))
def test_cosines_are_scikit_learns(texts):
    grams = [character_grams([text]) for text in texts]
    stock = TfidfVectorizer(analyzer=list).fit_transform(grams)
    counts = Counter(term_key(gram) for text in grams for gram in set(text))
    tfidf = TfIdf(len(texts), *np.array(sorted(counts.items())).T)
    expected = (stock[1:] @ stock[0].T).toarray().ravel()
    for (query, *others), find in ((texts, Occurrences.of_grams), (grams, Occurrences.of_terms)):
        assert tfidf.cosines(query, others, find) == pytest.approx(expected, abs=1e-8)


def test_any_number_of_texts_can_be_compared():
    tfidf = TfIdf(9, np.array([term_key("好")]), np.array([5]))
    cosines = tfidf.cosines("好", ["好", "吃"] * 40_000, Occurrences.of_grams)
    assert cosines.tolist() == [1, 0] * 40_000
