"""The array forms of counting and encoding, against the functions that serving calls per text."""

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
from huiying.pipeline.training import token_ids
from huiying.pipeline.training.word2vec import write_text
from huiying.storage import pairs
from huiying.text.terms import hit_stop_words, terms
from huiying.text.vocabulary import SPECIALS, Vocabulary

WORD = st.sampled_from(
    ["猫", "小猫", "长颈鹿", "的", "我们", "，", "😀", " ", "\n", "Cat", "cat", "New York", "ＯＫ"]
)
# Runs of one-token words meet each length limit exactly.
AT_LIMIT = st.sampled_from([31, 32, 33, 62, 63, 64, 65]).map(lambda count: ["猫"] * count)
TEXTS = st.lists(st.lists(WORD, max_size=5) | st.lists(WORD, min_size=25) | AT_LIMIT, max_size=7)
KNOWN = [*SPECIALS, "猫", "小猫", "鹿", "的", "，", "cat", "c", "o", "new"]


def saved(texts):
    path = Path("train.parquet")
    with patch.object(pairs, "GROUP_ROWS", 3), pairs.group_writer(path, TRAIN_SCHEMA) as append:
        append(pa.table([texts, texts[::-1]], schema=TRAIN_SCHEMA))
    return path


@pytest.mark.parametrize("name", ["retriever", "context", "reply", "ranker"])
@settings(max_examples=60)
@given(TEXTS, st.booleans())
def test_training_reads_a_text_as_serving_does(name, texts, spell):
    vocabulary, reading = Vocabulary(KNOWN, spell), getattr(token_ids, name.upper())
    found = token_ids.encode_file(saved(texts), "context_words", reading, vocabulary, Path())
    expected = Sequences.of(getattr(tokens, f"{name}_ids")(vocabulary, words) for words in texts)
    assert found.ids.tolist() == expected.ids.tolist()
    assert found.offsets.tolist() == expected.offsets.tolist()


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
