"""What has been forgotten, as salted hashes, and how to recognise it."""

import hashlib
import re
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from ..text import format_1
from ..text.letters import in_figures, letters, readings, unstretched
from .errors import UserError
from .files import read_json, write_json
from .workspace import Workspace

MIN_LETTERS = 2
TELLING = 6  # letters from which a text is unlikely to be anyone else's too
FIGURES_FROM = 5  # letters from which 三 and 3 are the same. Below it, the name 七七 is not 77.
BLANK = "\ue000"  # begins what stands in a vocabulary for a forgotten word
COUNTRY_CODE = re.compile(r"^(?:00)?86(?=1\d{10}$)")
UNFINISHED = "`huiying forget` has not finished. If it was cut short, run it again with no options."


@dataclass(frozen=True)
class Forgotten:
    """`forgotten.json`. A release holds a part of it too."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    # A phrase is forgotten inside any text. Each is its opening's hint, its length and its hash.
    phrases: Sequence[Sequence[Any]] = ()
    texts: Sequence[str] = ()  # forgotten only as a whole
    posts: Sequence[str] = ()
    authors: Sequence[str] = ()
    pending: bool = False  # not yet removed everywhere
    revision: int = 0  # goes up whenever `forget` saves hashes
    cleared: Sequence[str] = ()  # releases that were searched at this revision, and hold none of it

    @classmethod
    def read(cls, workspace: Workspace) -> "Forgotten":
        path = workspace.forgotten
        try:
            return cls(**read_json(path)) if path.exists() else cls()
        except (ValueError, TypeError):
            raise UserError(
                f"{path} is damaged, so forgotten text could return. Restore it from a backup."
            ) from None

    def write(self, workspace: Workspace) -> None:
        write_json(workspace.forgotten, asdict(self))

    def __bool__(self) -> bool:
        return bool(self.phrases or self.texts or self.posts or self.authors)

    def of_texts(self) -> dict[str, Any]:
        """The fields that a release needs, to keep its generator from saying these texts."""
        hashes = {"phrases": list(self.phrases), "texts": list(self.texts)}
        return {"salt": self.salt, "revision": self.revision, **hashes}

    def is_absent_from(self, release_id: str, built_with: "Forgotten") -> bool:
        """Whether a release is known to hold none of this, so that it need not be searched."""
        same = (built_with.salt, built_with.revision) == (self.salt, self.revision)
        return not self or release_id in self.cleared or (same and self.revision > 0)

    def since(self, earlier: "Forgotten") -> "Forgotten":
        """Only the hashes that `earlier` lacks."""
        known = set(map(tuple, earlier.phrases))
        phrases = [phrase for phrase in self.phrases if tuple(phrase) not in known]
        new: dict[str, Any] = {name: [*self.sets[name] - earlier.sets[name]] for name in self.sets}
        return Forgotten(self.salt, phrases, **new)

    def with_phrase(self, text: str) -> "Forgotten":
        """With a text that is forgotten wherever it stands.

        Cleaning may cut a text down to something that anyone says. That goes only as a whole.
        """
        written, *cleaned = (COUNTRY_CODE.sub("", letters(form)) for form in readings(text))
        if len(written) < MIN_LETTERS:
            raise UserError(
                f"--text needs {MIN_LETTERS} or more characters, punctuation and emoji apart. "
                "Give more of the text."
            )
        inside = {written, *(form for form in cleaned if len(unstretched(form)) >= TELLING)}
        inside |= {in_figures(form) for form in inside if len(form) >= FIGURES_FROM}
        inside = set(map(unstretched, inside))
        new = {(self.hints(form)[0], len(form), self.hash(form)) for form in inside}
        phrases = sorted({*map(tuple, self.phrases), *new})
        whole = [form for form in map(unstretched, cleaned) if form and form not in inside]
        return replace(self, phrases=phrases).adding(texts=whole)

    def adding(self, **values: Sequence[str]) -> "Forgotten":
        """With more `texts` (their letters), `posts` (ids) or `authors` (as pairs store them)."""
        more: dict[str, Any] = {
            name: sorted({*getattr(self, name), *map(self.hash, added)})
            for name, added in values.items()
        }
        return replace(self, **more)

    def lists(self, name: str, value: str | None) -> bool:
        """Whether the value is among the `texts`, `posts` or `authors`."""
        return bool(value and self.sets[name]) and self.hash(value or "") in self.sets[name]

    def holds(self, text: str, is_clean: bool = False) -> bool:
        """Whether the text is or contains a forgotten one, however it is written.

        Say `is_clean` of a text that has been through all of cleaning, to save most of the time.
        """
        if not (self.phrases or self.texts):
            return False
        forms = spellings([text] if is_clean else readings(text))
        return any(self.lists("texts", unstretched(f)) or self.has_phrase(f) for f in forms)

    def quoted_in(self, text: str) -> bool:
        """Whether the text contains a forgotten phrase, as any text that contains it then does."""
        return bool(self.phrases) and any(map(self.has_phrase, spellings(readings(text))))

    def covers(self, row: Mapping[str, Any], is_clean: bool = False) -> bool:
        """Whether a pair, given by its columns, must go."""
        texts = [row["response"], row["context"], *(row.get("history") or ())]
        return (
            self.lists("posts", row.get("thread_id"))
            or any(self.lists("authors", row.get(k)) for k in ("author_hash", "post_author_hash"))
            or any(self.holds(text, is_clean) for text in texts)
        )

    def has_phrase(self, form: str) -> bool:
        if not self.phrases:
            return False
        figures = in_figures(form)
        return self.finds(form, MIN_LETTERS) or (
            figures != form and self.finds(figures, FIGURES_FROM)
        )

    def finds(self, form: str, shortest: int) -> bool:
        form = unstretched(form)
        return any(
            length >= shortest and self.hash(form[at : at + length]) in digests
            for at, hint in enumerate(self.hints(form))
            if hint in self.by_hint
            for length, digests in self.by_hint[hint].items()
        )

    def hash(self, text: str) -> str:
        data = text.encode(errors="replace")
        return hashlib.blake2b(data, digest_size=16, key=self.salt.encode()).hexdigest()

    def hints(self, form: str) -> list[int]:
        """A cheap 12-bit hash of the two letters at each place, which saves most full hashes."""
        data, seed = form.encode("utf-32-le", "replace"), zlib.crc32(self.salt.encode())
        return [zlib.crc32(data[at : at + 8], seed) >> 20 for at in range(0, len(data) - 4, 4)]

    @cached_property
    def by_hint(self) -> dict[int, dict[int, set[str]]]:
        table: dict[int, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for hint, length, digest in self.phrases:
            table[hint][length].add(digest)
        return {hint: dict(lengths) for hint, lengths in table.items()}

    @cached_property
    def sets(self) -> dict[str, frozenset[str]]:
        return {name: frozenset(getattr(self, name)) for name in ("texts", "posts", "authors")}


def spellings(texts: Iterable[str]) -> set[str]:
    """Each text's letters, as this format hashes them and as format 1 did."""
    return {spell(text) for text in texts for spell in (letters, format_1.letters)}


def check_finished(workspace: Workspace) -> None:
    """Refuse to go on while a `forget` is under way or was cut short."""
    if Forgotten.read(workspace).pending:
        raise UserError(UNFINISHED)
