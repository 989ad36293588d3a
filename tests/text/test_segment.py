import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from pathlib import Path

import jieba
import pytest
from hypothesis import given
from hypothesis import strategies as st

from huiying.text.segment import Segmenter

SENTENCE = "周末我们去星河小馆吃蟹黄捞面，顺便学C++和Python 3.11，100%开心！"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """jieba as it comes, loaded in full."""
    tokenizer = jieba.Tokenizer()
    tokenizer.tmp_dir = tmp_path_factory.mktemp("jieba")
    tokenizer.initialize()
    return tokenizer


@given(st.text() | st.text(SENTENCE + "\r\n\t𠮷", max_size=120))
def test_words_are_jiebas_and_join_to_the_text(plain, text):
    words = Segmenter().cut(text)
    assert words == plain.lcut(text)
    assert "".join(words) == text


def test_rare_characters_and_words_of_the_users_own_are_cut_as_jieba_cuts_them(plain):
    Path("words.txt").write_text("甲乙 7\n乙丙 7\n丙丁丂 7\n丁丂 7\n", "utf-8")  # with ties
    ours, theirs = Segmenter(Path("words.txt")), jieba.Tokenizer()
    theirs.FREQ, theirs.total, theirs.initialized = dict(plain.FREQ), plain.total, True
    theirs.load_userdict("words.txt")
    for text in map("".join, product("甲乙丙丁丂的a", repeat=4)):
        assert ours.cut(text) == theirs.lcut(text)


def test_the_lazy_table_is_jiebas_whole_table(plain):
    segmenter = Segmenter()
    segmenter._load("".join({word[0] for word in plain.FREQ}))
    assert (segmenter._jieba.FREQ, segmenter._jieba.total) == (plain.FREQ, plain.total)


def test_threads_share_a_segmenter_on_real_text(plain, shared):
    with gzip.open(shared / "data/weibo/threads.tsv.gz", "rt", encoding="utf-8") as lines:
        texts = list(islice(lines, 1500))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(Segmenter().cut, texts)) == list(map(plain.lcut, texts))


def test_it_is_quiet_and_leaves_the_temporary_folder_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = "from huiying.text.segment import Segmenter; Segmenter().cut('你好世界')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == (b"", b"", [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        "星河小馆",
        "蟹黄捞面\r\n\r\n星河小馆 500 nz\r\n",
        "星河小馆\t500\n",
        "星河小馆,500,\n",
        "星河小館\n",
    ],
)
def test_a_dictionary_works_however_it_was_saved(content, encoding):
    Path("words.txt").write_bytes(content.encode(encoding))
    assert "星河小馆" in Segmenter(Path("words.txt")).cut(SENTENCE)
    assert "星河小馆" not in Segmenter().cut(SENTENCE)


def test_frequency_zero_splits_a_word_for_that_segmenter_alone():
    Path("words.txt").write_text("周末 0\n", encoding="utf-8")
    assert Segmenter(Path("words.txt")).cut("周末") == ["周", "末"]
    assert Segmenter().cut("周末") == ["周末"]
