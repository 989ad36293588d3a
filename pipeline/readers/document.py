"""One file being read: its text, the pairs made from it, and the count of what gave none."""

import io
import re
import shutil
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO

from ...settings.read import ReadSettings
from ...storage.errors import UserError
from ...storage.pairs import Pair, text_hash
from ...text.encoding import encoding_of
from ...text.normalize import quotable
from .streams import name_of, open_bytes

HEAD_BYTES = 2**18  # the encoding and the format are found from this much
HEAD_LINES = 200
MAX_LINE = 1_000_000  # characters, also of any one text
# Twice the rows of a spreadsheet, which may save all its empty ones.
MAX_BLANK = MAX_MALFORMED = 2_000_000
MAX_HISTORY = 4
MAX_EXAMPLES = 20
EXCERPT = 40  # characters
PADDING = " \t\r\n\xa0\ufeff"
BLANK = f"{PADDING}\v\f\u3000,;|"  # all that an empty row of a table holds
UNDECODED = re.compile("[\ud800-\udfff]")


class UnrecognisedError(UserError):
    """The file is no corpus. Named by itself it is refused; in a folder it is passed over."""


@dataclass
class Tally:
    """What was read but gave no pair."""

    malformed: int = 0
    examples: list[str] = field(default_factory=list)  # where the first malformed rows are
    skipped: Counter[str] = field(default_factory=Counter)  # well-formed rows, by reason
    columns: list[str] = field(default_factory=list)  # those that held the pairs
    unread: list[str] = field(default_factory=list)  # columns with text that no pair uses
    speaker_found: bool = False  # the one that `read.speaker` names


@dataclass
class Document:
    location: str
    settings: ReadSettings = field(default_factory=ReadSettings)
    name: str = ""
    unit: str = "line"  # what the numbers in messages count
    tally: Tally = field(default_factory=Tally)
    part: str = ""  # in a file of several parts, the one being read: "train", "valid" or "test"
    curated: bool = False  # it holds the owner's own answers

    def __post_init__(self) -> None:
        self.name = self.name or name_of(self.location)

    @cached_property
    def start(self) -> bytes:
        with open_bytes(self.location) as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        if self.settings.encoding:
            return self.settings.encoding
        whole = len(self.start) < HEAD_BYTES
        return encoding_of(self.start if whole else whole_characters(self.start))

    @cached_property
    def newline(self) -> str:
        """LF, with or without a CR before it, or CR alone, as Excel's Macintosh CSV has it."""
        # A quoted cell may have line breaks of the other kind.
        text = re.sub('"[^"]*"', "cell", self.start.decode(self.encoding, "replace"))
        return "\r" if len(re.findall("\r[^\r\n]", text)) > text.count("\n") else "\n"

    @cached_property
    def head(self) -> str:
        """The start of the text, with LF line ends."""
        text = self.start.decode(self.encoding, "replace").lstrip("\ufeff")
        return "\n".join(line.rstrip("\r") for line in text.split(self.newline))

    @cached_property
    def head_lines(self) -> list[str]:
        """The first lines that are not blank."""
        return [line for line in self.head.split("\n") if line.strip()][:HEAD_LINES]

    def has_suffix(self, *suffixes: str) -> bool:
        return self.name.lower().removesuffix(".gz").endswith(suffixes)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        # Bytes that do not decode become lone surrogates, which make their row malformed.
        with open_bytes(self.location) as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, "surrogateescape", self.newline)
            except UnicodeError:
                raise UserError(
                    f"{self.name} is not {self.encoding} throughout. Save it again as UTF-8."
                ) from None

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """An unpacked copy, for the formats that keep their index at the end."""
        with open_bytes(self.location) as stream, TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines. One over the limit is counted as malformed and comes out blank."""
        blank = 0
        with self.text() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 2), ""), 1):
                text = line.rstrip("\r\n").lstrip("\ufeff")
                if len(text) > MAX_LINE:
                    self.malformed(number, f"over {MAX_LINE:,} characters")
                    while line and line[-1] not in "\r\n":
                        line = stream.readline(MAX_LINE)
                    text = ""
                if not text.strip(BLANK):
                    blank += 1
                    if blank > MAX_BLANK + 10 * (number - blank):
                        raise UserError(
                            f"{self.name} has over {MAX_BLANK:,} blank lines and little else. "
                            "Remove them."
                        )
                yield number, text

    def malformed(self, number: int, cause: str) -> None:
        self.tally.malformed += 1
        if len(self.tally.examples) < MAX_EXAMPLES:
            self.tally.examples.append(f"{self.name} {self.unit} {number}: {cause}")
        if self.tally.malformed > MAX_MALFORMED:
            raise UserError(
                f"{self.name} has over {MAX_MALFORMED:,} malformed rows. Mend it, or name its "
                f"format with --format.\nThe first is {self.tally.examples[0]}."
            )

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.tally.skipped[reason] += count

    def usable(self, number: int, text: str, what: str) -> bool:
        """Whether this stripped text can be half of a pair. If not, its row is counted."""
        if not text:
            self.malformed(number, f"no {what}")
        elif len(text) > MAX_LINE:
            self.malformed(number, f"over {MAX_LINE:,} characters")
        elif UNDECODED.search(text):
            self.malformed(number, "broken characters, or another encoding")
        else:
            return True
        return False

    def pair(
        self,
        number: int,
        context: str,
        response: str,
        thread_id: str = "",
        history: Sequence[str] = (),
        author_hash: str = "",
    ) -> Sequence[Pair]:
        """The pair, or none if it is malformed."""
        context, response = context.strip(PADDING), response.strip(PADDING)
        if not (self.usable(number, context, "context") and self.usable(number, response, "reply")):
            return ()
        if history or thread_id or author_hash:
            thread_id = thread_id or (text_hash(history[0].strip(PADDING)) if history else "")
            history = [turn.strip(PADDING) for turn in history[-MAX_HISTORY:]]
            if not self.usable(number, "".join([thread_id, author_hash, *history]), "context"):
                return ()
        thread_id = thread_id or text_hash(context)
        return (Pair(context, response, self.name, thread_id, author_hash, history),)

    def dialogue(self, turns: Iterable[tuple[int, str]]) -> Iterator[Pair]:
        """Neighbouring turns as pairs. No pair reaches across a malformed turn."""
        earlier: deque[str] = deque(maxlen=MAX_HISTORY + 1)
        thread_id, count = "", 0
        for number, turn in turns:
            count += 1
            turn = turn.strip(PADDING)
            if not self.usable(number, turn, "text in a turn"):
                earlier.clear()
                continue
            thread_id = thread_id or text_hash(turn)
            if earlier:
                *history, context = earlier
                yield Pair(context, turn, self.name, thread_id, "", history)
            earlier.append(turn)
        if count == 1 and earlier:
            self.skip("dialogues of one turn")


def whole_characters(data: bytes) -> bytes:
    """Cut at a byte that starts a character in UTF-8, GB18030 and UTF-16 alike."""
    for at in reversed(range(2, len(data) - 1, 2)):
        if data[at] < 0x30 and not 0xDC <= data[at + 1] <= 0xDF:
            return data[:at]
    return data


def excerpt(text: str) -> str:
    """The start of a text on one line, without personal data, for a message."""
    shown = " ".join(quotable(text[:500]).split())
    return shown if len(shown) <= EXCERPT else shown[: EXCERPT - 1] + "…"


def most(votes: Iterable[object], share: float = 0.5) -> bool:
    cast = [bool(vote) for vote in votes]
    return sum(cast) > share * len(cast)
