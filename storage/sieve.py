"""Tell of many clean texts at once which may hold something forgotten, so that few are hashed."""

import re
import sys
import unicodedata
from collections.abc import Sequence

import numpy as np

from ..text.letters import in_figures, letters, unstretched
from .forgotten import Forgotten

# Characters that may join a neighbour, or count as letters only beside some: marks apart, these are
# the parts of Korean syllables, and the letters that are typed as dashes.
JOINING = re.compile("[\u1100-\u11ffー丨]")
SIGNS = re.compile(r"[.:+*/#-]")  # which format 1 kept after a digit or a Latin letter
LATIN_OR_DIGIT = re.compile(r"[a-z\d]$")
# What is known of a character. An `ODD` one is no single letter, wherever it stands, nor none.
SEEN, ODD, SIGN, BEFORE_SIGN = 1, 2, 4, 8


class Sieve:
    """Works out the hints of `Forgotten.finds` on arrays, from tables of the characters met."""

    def __init__(self, forgotten: Forgotten) -> None:
        self.forgotten = forgotten
        self.is_wanted = np.zeros(2**12, bool)
        self.is_wanted[list(forgotten.by_hint)] = True
        self.flags = np.zeros(sys.maxunicode + 1, np.uint8)
        self.letters = np.zeros(sys.maxunicode + 1, "<u4")  # 0 for none
        # A hint is a CRC, and so the XOR of a share for each of its two letters.
        self.shares = np.zeros((2, 2, sys.maxunicode + 1), np.uint16)  # [spellings, places, …]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, False if `holds(text, is_clean=True)` surely is."""
        found = np.zeros(len(texts), bool)
        if not (self.forgotten.phrases or self.forgotten.texts):
            return found
        points = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4").astype(np.intp)
        owners = np.repeat(np.arange(len(texts), dtype=np.int32), [*map(len, texts)])
        for point in np.unique(points[self.flags[points] == 0]).tolist():
            self.learn(point)
        flags = self.flags[points]
        found[owners[flags & ODD > 0]] = True
        found[owners[1:][(flags[1:] & SIGN > 0) & (flags[:-1] & BEFORE_SIGN > 0)]] = True
        is_letter = self.letters[points] > 0
        points, owners = points[is_letter], owners[is_letter]
        for first, second in self.shares:
            found[owners[1:][self.is_wanted[first[points[:-1]] ^ second[points[1:]]]]] = True
        if self.forgotten.texts:
            found |= self.are_listed(self.letters[points], np.bincount(owners, None, len(texts)))
        return found

    def learn(self, point: int) -> None:
        folded, letter = unicodedata.normalize("NFKC", chr(point)).casefold(), letters(chr(point))
        is_mark = any(unicodedata.category(part).startswith("M") for part in folded)
        is_odd = len(letter) > 1 or is_mark or JOINING.search(folded)
        if is_odd or (letter and letter != folded):
            self.flags[point] = SEEN | ODD
            return
        is_sign, may_precede = SIGNS.search(folded), LATIN_OR_DIGIT.search(folded)
        self.flags[point] = SEEN | SIGN * bool(is_sign) | BEFORE_SIGN * bool(may_precede)
        if letter:
            self.letters[point] = ord(letter)
            for spelling, own in enumerate([letter, in_figures(letter)]):
                neither, second, first = self.forgotten.hints(f"\0\0{own}\0")
                self.shares[spelling, :, point] = first, second ^ neither

    def are_listed(self, all_letters: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Whether each text, given by its letters, is forgotten as a whole."""
        joined, ends = all_letters.tobytes().decode("utf-32-le"), lengths.cumsum()
        spans = zip((ends - lengths).tolist(), ends.tolist(), strict=True)
        forms = (unstretched(joined[start:end]) for start, end in spans)
        return np.array([self.forgotten.lists("texts", form) for form in forms], bool)
