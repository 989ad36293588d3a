"""Tokens and their ids."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

SPECIALS = ("<pad>", "<unk>", "<s>", "</s>")  # in the order that the networks expect
UNKNOWN = SPECIALS.index("<unk>")


class Vocabulary:
    """A network's tokens, by id."""

    def __init__(self, tokens: Sequence[str], spell: bool) -> None:
        """With `spell`, a word outside the vocabulary is written as its characters."""
        self.tokens = list(tokens)
        self.spell = spell
        self.ids = {token: at for at, token in enumerate(tokens) if at >= len(SPECIALS)}

    @classmethod
    def build(
        cls, counts: Mapping[str, int], size: int, min_count: int, spell: bool
    ) -> "Vocabulary":
        """The `size` commonest tokens. For spelling, characters come before words."""
        letters: Counter[str] = Counter()
        for word, count in counts.items() if spell else ():
            for letter in word:
                letters[letter] += count
        ranked = [
            token
            for tally in (letters, counts)
            for token in sorted(tally, key=lambda token: (-tally[token], token))
            if tally[token] >= min_count
        ]
        return cls([*SPECIALS, *list(dict.fromkeys(ranked))[:size]], spell)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, words: Iterable[str]) -> list[int]:
        """The words' ids. Never empty, since a network needs something to read."""
        ids = []
        for word in words:
            if known := self.ids.get(word):
                ids.append(known)
            elif self.spell:
                ids += [self.ids.get(letter, UNKNOWN) for letter in word]
            else:
                ids.append(UNKNOWN)
        return ids or [UNKNOWN]

    def decode(self, ids: Iterable[int]) -> str:
        return "".join(self.tokens[at] for at in ids)

    def save(self, folder: Path) -> None:
        content = json.dumps({"tokens": self.tokens, "spell": self.spell}, ensure_ascii=False)
        (folder / "vocabulary.json").write_text(content, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        return cls(**json.loads((folder / "vocabulary.json").read_bytes()))
