"""The quick search of clean pairs, against asking `Forgotten.covers` of every row."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import toy_pairs

from huiying.storage.covered import covered_rows
from huiying.storage.forgotten import Forgotten
from huiying.storage.pairs import PAIR_SCHEMA
from huiying.storage.sieve import Sieve
from huiying.text import format_1
from huiying.text.letters import letters, unstretched

# Widths, cases, numerals, signs, ligatures, and characters that join the one before.
TEXT = st.text("山水一幺1１①⒈cC＋+#-：…ー ，😀ßﬁé\u0301İ\u1100\u1161ｶﾞ\0", max_size=7)


@settings(max_examples=300)
@given(st.lists(TEXT, min_size=4, max_size=8), st.data())
def test_the_rows_are_those_that_are_covered(texts, data):
    forgotten, form = Forgotten("salt"), data.draw(st.sampled_from([letters, format_1.letters]))
    if len(phrase := unstretched(form(texts[0]))[data.draw(st.integers(0, 2)) :]) >= 2:
        hashed = forgotten.hints(phrase)[0], len(phrase), forgotten.hash(phrase)
        forgotten = Forgotten("salt", [hashed])
    forgotten = forgotten.adding(texts=[unstretched(form(texts[1]))], authors=["gone"])
    rows = [{"context": text, "response": "好", "history": []} for text in texts]
    rows += [{"context": "好", "response": "好", "history": ["好", text]} for text in texts]
    rows += [{"context": "好", "response": "好", "history": [], "author_hash": "gone"}]
    pq.write_table(pa.Table.from_pylist(rows, PAIR_SCHEMA), file := io.BytesIO(), row_group_size=9)
    expected = [forgotten.covers(row, is_clean=True) for row in rows]
    assert covered_rows([file], forgotten, is_clean=True).tolist() == expected


def test_pairs_without_any_history_are_searched():
    rows = [{"context": "早", "response": text, "history": []} for text in ("好的", "好的呀")]
    pq.write_table(pa.Table.from_pylist(rows, PAIR_SCHEMA), file := io.BytesIO())
    assert covered_rows([file], Forgotten().adding(texts=["好的"]), True).tolist() == [True, False]


def test_the_sieve_finds_numerals_and_passes_few_other_texts():
    sieve = Sieve(Forgotten("salt").with_phrase("13912345678"))
    found = sieve(["打一三九，一二三四五六七八", *(reply for _, reply in toy_pairs(500))])
    assert found[0] and found.mean() < 0.1
