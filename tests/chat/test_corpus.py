import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st
from indexing import corpus_of, pair, stored

from huiying.chat import corpus as module
from huiying.chat.corpus import Corpus, Visible
from huiying.storage.released_pairs import RELEASED_SCHEMA
from huiying.text.safety import holds_any

WORD = st.text("发發財aAＡ .*\\(#-\n\0ÿ😀", min_size=1, max_size=2)
WORDS = st.lists(WORD, min_size=1, max_size=3)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.tuples(WORDS, WORDS, st.booleans()), min_size=1, max_size=9), st.lists(WORD))
def test_look_ups_agree_with_a_loop_over_the_rows(tmp_path_factory, drawn, blocked):
    rows = [pair(context, response) for context, response, _ in drawn]
    corpus = corpus_of(tmp_path_factory.mktemp("语料"), rows)
    for name in ("context", "response", "context_words", "response_words", "part"):
        assert corpus.values(range(len(rows)), name) == [[row[name] for row in rows]]
    held = [holds_any(row["response"], blocked) for row in rows]
    assert corpus.replies_holding(blocked).tolist() == held
    visible = Visible(corpus, np.array([shown for *_, shown in drawn]))
    for at, (context, *_) in enumerate(drawn):
        same = [n for n, (words, _, shown) in enumerate(drawn) if shown and words == context]
        assert visible.row_of_context[corpus.context_ids[at]] == [*same, -1][0]


def test_the_very_text_is_preferred_to_one_with_other_punctuation(tmp_path):
    rows = [pair(["在", "吗", mark]) for mark in "？！？"] + [pair(["早"])]
    visible = Visible(corpus_of(tmp_path, rows), np.array([True, True, False, True]))
    asked = [visible.rows_asking(text) for text in ("在吗？", "在吗", "晚安")]
    assert asked == [[0], [0, 1], []]


def test_the_rows_of_a_sheet_come_first_and_are_in_no_index(tmp_path):
    sheet = [pair(["在", "吗"], ["在", "的"], "curated", curated=True), pair(["早"], curated=True)]
    rows = [*sheet, pair(["晚"], ["在"]), pair(["在", "吗", "？"], part="test")]
    pq.write_table(pa.Table.from_pylist(sheet, RELEASED_SCHEMA), tmp_path / "sheet.parquet")
    corpus = Corpus(*stored(tmp_path, rows[2:]), tmp_path / "sheet.parquet")
    for name in ("context", "response", "context_words", "part", "curated"):
        assert corpus.values([3, 0, 2, 1], name) == [[rows[at][name] for at in (3, 0, 2, 1)]]
    assert corpus.replies_holding(["在"]).tolist() == [True, False, True, False]
    assert corpus.rows_with("part", ["curated", "test"]).tolist() == [True, False, False, True]
    assert corpus.rows_keyed(corpus.keys[3]).tolist() == [0, 3]
    assert Visible(corpus, np.ones(4, bool)).row_of_context.tolist() == [2, 3]


def test_a_curated_reply_is_served_and_blocked_as_it_was_written(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "WORDS_AT_ONCE", 1)
    written = "详见 https://example.com"
    curated = pair(["问"], ["详见"], curated=True) | {"response": written}
    corpus = corpus_of(tmp_path, [curated, pair(["问"], ["详见"])])
    assert corpus.values([1, 0], "response") == [["详见", written]]
    assert corpus.replies_holding(["别的", "EXAMPLE"]).tolist() == [True, False]
