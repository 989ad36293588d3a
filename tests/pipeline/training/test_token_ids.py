"""Token ids, and the array forms of counting against plain Python."""

from collections import Counter
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from huiying.chat import tokens
from huiying.models.sequences import Pairs, Sequences
from huiying.pipeline.corpus.split import TRAIN_SCHEMA
from huiying.pipeline.corpus.words import count_words
from huiying.pipeline.training import job
from huiying.pipeline.training.word2vec import write_text
from huiying.storage import pairs
from huiying.text.terms import hit_stop_words, terms
from huiying.text.vocabulary import SPECIALS, Vocabulary

WORD = st.sampled_from(
    ["猫", "小猫", "长颈鹿", "的", "我们", "，", "😀", " ", "\n", "Cat", "cat", "New York", "ＯＫ"]
)
TEXTS = st.lists(st.lists(WORD, max_size=5) | st.lists(WORD, min_size=25), max_size=7)
KNOWN = [*SPECIALS, "猫", "小猫", "鹿", "的", "，", "cat", "c", "o", "new"]


def saved(texts):
    path = Path("train.parquet")
    with patch.object(pairs, "GROUP_ROWS", 3), pairs.group_writer(path, TRAIN_SCHEMA) as append:
        append(pa.table([texts, texts[::-1], [[]] * len(texts)], schema=TRAIN_SCHEMA))
    return path


@settings(max_examples=60)
@given(TEXTS, st.booleans())
def test_a_files_row_groups_are_joined_in_order(texts, spell):
    vocabulary = Vocabulary(KNOWN, spell)
    found = job.encode_file(saved(texts), job.context_words, tokens.reply_ids, vocabulary, Path())
    expected = Sequences.of(tokens.reply_ids(vocabulary, words) for words in texts)
    assert found.ids.tolist() == expected.ids.tolist()
    assert found.offsets.tolist() == expected.offsets.tolist()


@pytest.mark.parametrize(
    ("tokeniser", "words", "expected"),
    [
        (tokens.retriever_ids, ["我们", "的", "Cat", "，"], "cat"),
        (tokens.context_ids, ["长颈鹿", "猫"], "<unk><unk>鹿猫"),
        (tokens.reply_ids, ["猫"] * 32, "猫" * 32 + "</s>"),
        (tokens.reply_ids, ["猫"] * 33, "猫" * 32),
        (tokens.ranker_ids, ["小猫", "Ｏ", " ", "NEW"], "<s><unk>猫onew</s>"),
        (tokens.ranker_ids, ["猫"] * 39, "<s>" + "猫" * 38 + "</s>"),
    ],
)
def test_each_network_reads_a_text_in_its_way(tokeniser, words, expected):
    vocabulary = Vocabulary(KNOWN, spell=True)
    assert vocabulary.decode(tokeniser(vocabulary, words)) == expected


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (["鹿", "的，", "Cat 鹿"], "cat鹿</s>的，</s>"),
        (["鹿", " "], "鹿</s>"),
        (["的", "鹿" * 5000], "鹿" * 23 + "</s>"),
    ],
)
def test_the_ranker_reads_the_last_two_turns_after_the_text(history, expected):
    vocabulary = Vocabulary(KNOWN, spell=True)
    ids = tokens.ranker_ids(vocabulary, ["猫"], history)
    assert vocabulary.decode(ids) == f"<s>猫</s>{expected}"


@given(TEXTS, st.lists(st.text(), max_size=4))
def test_the_rankers_input_fits_its_positions(texts, history):
    ids = tokens.ranker_ids(Vocabulary(KNOWN, spell=True), [*chain(*texts)], history)
    assert len(ids) <= tokens.RANKER_TOKENS and 0 not in ids


@given(TEXTS)
def test_words_are_counted_on_both_sides(texts):
    assert count_words(saved(texts)) == Counter(chain(*texts, *texts))


@given(TEXTS)
def test_word2vecs_file_holds_each_texts_terms_even_those_with_spaces(texts):
    counts = write_text(saved(texts), Path("text.txt"))
    names, lines = list(counts), Path("text.txt").read_text().splitlines()
    expected = [terms(words, hit_stop_words()) for words in texts] * 2
    assert sorted([names[int(at)] for at in line.split()] for line in lines) == sorted(expected)
    assert +counts == Counter(chain(*expected))


@pytest.mark.parametrize("rows", [[], [[5], [6, 7, 8]]])
def test_saved_ids_are_mapped_and_not_copied(rows):
    Pairs(Sequences.of(rows), Sequences.of(rows[::-1])).save(Path("ids"))
    loaded = Pairs.load(Path("ids"))
    assert loaded.contexts.ids.tolist() == list(chain(*rows))
    assert loaded.responses.lengths.tolist() == [len(row) for row in rows[::-1]]
    owner = loaded.contexts.ids
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    assert isinstance(owner, np.memmap)
