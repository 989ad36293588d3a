"""Cut text into words with jieba."""

import re
import threading
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import chain
from math import inf, log
from pathlib import Path

from .encoding import text_lines
from .memo import remembering
from .normalize import simplify

MEMO = {"texts": 2**17, "longest": 50}  # longer blocks seldom recur
SAME_INITIAL = re.compile(r"(.).*+\n(?:\1.*+\n)*+")
# jieba's own layout, "word [frequency] [tag]", parted by spaces or as a spreadsheet saves it.
ENTRY = re.compile(r"(.+?)(?:[\s,;]+(\d{1,12}))?(?:[\s,;]+[a-z]+)?[,;]*")


@cache
def main_dictionary() -> tuple[dict[str, str], int]:
    """The lines of jieba's dictionary by first character, and the sum of their frequencies."""
    import jieba

    text = Path(jieba.__file__).with_name(jieba.DEFAULT_DICT_NAME).read_text(encoding="utf-8")
    lines: dict[str, str] = defaultdict(str)
    for group in SAME_INITIAL.finditer(text.rstrip() + "\n"):
        lines[group[1]] += group[0]
    return lines, sum(map(int, text.split()[1::3]))


def read_dictionary(path: Path) -> list[tuple[str, int | None]]:
    """A user dictionary's words, each with its frequency if it has one."""
    entries = (ENTRY.fullmatch(line.strip()) for line in text_lines(path.read_bytes()))
    return [(entry[1], int(entry[2]) if entry[2] else None) for entry in entries if entry]


def likeliest_ends(block: str, frequencies: Mapping[str, int], total: int) -> list[int]:
    """For each place, where its word ends in the likeliest cut of the rest of the block.

    This is jieba's `get_DAG` and `calc` in one pass, which is quicker.
    `frequencies` has a 0 for each prefix of a word.
    """
    size, log_total, frequency_of = len(block), log(total), frequencies.get
    ends, scores = list(range(1, size + 1)), [0.0] * (size + 1)
    for start in reversed(range(size)):
        best, end = -inf, start + 1
        while end <= size and (frequency := frequency_of(block[start:end])) is not None:
            if frequency and (score := log(frequency) - log_total + scores[end]) >= best:
                best, ends[start] = score, end
            end += 1
        scores[start] = best if best > -inf else scores[start + 1] - log_total
    return ends


class Segmenter:
    """Gives the words of `jieba.lcut`, and may be shared between threads.

    jieba spends a second on its prefix table, or reads one from the shared temporary folder.
    Here the table is filled one initial character at a time, as texts need it. jieba has no
    documented way to do that, so this module alone touches `FREQ`, `total`, `initialized`,
    `finalseg` and `re_han_default`, and its tests compare the table and the words with jieba's own.
    """

    def __init__(self, dictionary: Path | None = None) -> None:
        import jieba  # only here, since a cached run cuts nothing

        self._blocks = jieba.re_han_default
        self._lines, total = main_dictionary()
        self._loaded: set[str] = set()
        self._lock = threading.Lock()
        self._jieba = jieba.Tokenizer()
        self._jieba.total, self._jieba.initialized = total, True
        self._remembered = remembering(self._words, **MEMO)
        self._new_words = remembering(lambda run: tuple(jieba.finalseg.cut(run)), **MEMO)
        self._not_words: set[str] = set()
        for word, frequency in read_dictionary(dictionary) if dictionary else ():
            # Cleaning may have made the corpus Simplified.
            for spelling in dict.fromkeys([word, simplify(word)]):
                self._load(spelling)
                if frequency == 0:  # jieba would forbid the word to every tokenizer in the process
                    self._jieba.FREQ[spelling] = 0
                    self._not_words.add(spelling)
                else:
                    self._jieba.add_word(spelling, frequency)

    def cut(self, text: str) -> list[str]:
        """The words, which joined give the text back."""
        # jieba cuts each block between punctuation on its own, and blocks recur often.
        words: list[str] = []
        for block in filter(None, self._blocks.split(text)):
            words += self._remembered(block)
        return words

    def _words(self, block: str) -> tuple[str, ...]:
        self._load(block)
        is_text = self._blocks.match(block)
        words = tuple(self._text_words(block) if is_text else self._jieba.cut(block))
        if self._not_words.isdisjoint(words):
            return words
        return tuple(chain.from_iterable(w if w in self._not_words else [w] for w in words))

    def _text_words(self, block: str) -> list[str]:
        """The dictionary's words, and those that jieba's HMM finds in the characters left over."""
        table, words = self._jieba.FREQ, list[str]()
        ends = likeliest_ends(block, table, self._jieba.total)
        start = loose = 0  # the lone characters are block[loose:start]
        while loose < len(block):
            if start < len(block) and ends[start] == start + 1:
                start += 1
            elif loose < start:
                run, loose = block[loose:start], start
                words += run if len(run) == 1 or table.get(run) else self._new_words(run)
            else:
                words.append(block[start : ends[start]])
                start = loose = ends[start]
        return words

    def _load(self, text: str) -> None:
        if self._loaded.issuperset(text):
            return
        with self._lock:
            table = self._jieba.FREQ
            for initial in set(text) - self._loaded:
                fields = self._lines.get(initial, "").split()
                for word, frequency in zip(fields[::3], fields[1::3], strict=True):
                    table[word] = int(frequency)
                    for end in range(1, len(word)):
                        table.setdefault(word[:end], 0)
                self._loaded.add(initial)
