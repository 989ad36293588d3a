"""What has been forgotten, as salted hashes, and how to recognise it."""

import hashlib
import secrets
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from ..text.normalize import content, normalize, simplify
from .errors import UserError
from .files import read_json, write_json
from .workspace import Workspace

FILE = "forgotten.json"
MIN_LETTERS = 2
TELLING = 6  # letters from which a text is unlikely to be anyone else's too
BLANK = "\ue000"  # begins what stands in a vocabulary for a forgotten word


@dataclass(frozen=True)
class Forgotten:
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    # A phrase is forgotten inside any text. Each is its opening's hint, its length and its hash.
    phrases: Sequence[Sequence[Any]] = ()
    texts: Sequence[str] = ()  # forgotten only as a whole
    posts: Sequence[str] = ()
    authors: Sequence[str] = ()
    pending: bool = False  # not yet removed everywhere

    @classmethod
    def read(cls, workspace: Workspace) -> "Forgotten":
        path = workspace.root / FILE
        try:
            return cls(**read_json(path)) if path.exists() else cls()
        except (ValueError, TypeError):
            raise UserError(
                f"{path} is damaged, so forgotten text could return. Restore it from a backup."
            ) from None

    def write(self, workspace: Workspace) -> None:
        write_json(workspace.root / FILE, asdict(self))

    def __bool__(self) -> bool:
        return bool(self.phrases or self.texts or self.posts or self.authors)

    def of_texts(self) -> dict[str, Any]:
        """The fields that a release needs, to keep its generator from saying these texts."""
        return {"salt": self.salt, "phrases": list(self.phrases), "texts": list(self.texts)}

    def hash(self, text: str) -> str:
        data = text.encode(errors="replace")
        return hashlib.blake2b(data, digest_size=16, key=self.salt.encode()).hexdigest()

    def hints(self, letters: str) -> list[int]:
        """A cheap 12-bit hash of the two letters at each place, which saves most full hashes."""
        data, seed = letters.encode("utf-32-le", "replace"), zlib.crc32(self.salt.encode())
        return [zlib.crc32(data[at : at + 8], seed) >> 20 for at in range(0, len(data) - 4, 4)]

    def with_phrase(self, text: str) -> "Forgotten":
        """Cleaning may cut a text down to something that anyone says. That goes only as a whole."""
        written, cleaned = forms(text)
        if len(written) < MIN_LETTERS:
            raise UserError(
                f"--text needs {MIN_LETTERS} or more characters, punctuation and emoji apart. "
                "Give more of the text."
            )
        inside = [written, cleaned] if len(cleaned) >= TELLING else [written]
        new = {(self.hints(letters)[0], len(letters), self.hash(letters)) for letters in inside}
        phrases = sorted({*map(tuple, self.phrases), *new})
        return replace(self, phrases=phrases).adding(texts=[cleaned] if cleaned else [])

    def adding(self, **values: Sequence[str]) -> "Forgotten":
        """With more `texts` (their letters), `posts` (ids) or `authors` (as pairs store them)."""
        more: dict[str, Any] = {
            name: sorted({*getattr(self, name), *map(self.hash, added)})
            for name, added in values.items()
        }
        return replace(self, **more)

    @cached_property
    def by_hint(self) -> dict[int, dict[int, set[str]]]:
        table: dict[int, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for hint, length, digest in self.phrases:
            table[hint][length].add(digest)
        return {hint: dict(lengths) for hint, lengths in table.items()}

    @cached_property
    def sets(self) -> dict[str, frozenset[str]]:
        return {name: frozenset(getattr(self, name)) for name in ("texts", "posts", "authors")}

    def lists(self, name: str, value: str | None) -> bool:
        return bool(value and self.sets[name]) and self.hash(value or "") in self.sets[name]

    def holds(self, text: str) -> bool:
        """Whether the text is or contains a forgotten one, whatever its punctuation and markup."""
        if not (self.phrases or self.texts):
            return False
        return any(self.lists("texts", form) or self.has_phrase(form) for form in set(forms(text)))

    def has_phrase(self, letters: str) -> bool:
        return bool(self.phrases) and any(
            self.hash(letters[at : at + length]) in digests
            for at, hint in enumerate(self.hints(letters))
            if hint in self.by_hint
            for length, digests in self.by_hint[hint].items()
        )

    def covers(self, row: Mapping[str, Any]) -> bool:
        """Whether a pair, given by its columns, must go."""
        return (
            self.lists("posts", row["thread_id"])
            or any(self.lists("authors", row.get(k)) for k in ("author_hash", "post_author_hash"))
            or any(map(self.holds, [row["response"], row["context"], *row.get("history", ())]))
        )


@lru_cache(2**12)  # a post comes back with each of its comments
def forms(text: str) -> tuple[str, str]:
    """A text's letters and digits, as written and as cleaned."""
    text = text.encode(errors="ignore").decode()
    return content(simplify(text)), content(normalize(text))
