"""From the names that a user gives to sources: one file each, or files that are read together."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ...settings.read import ReadSettings
from ...storage.errors import UserError
from ...storage.pairs import Pair
from ...storage.workspace import MARKER
from .document import Document, Tally, UnrecognisedError
from .formats import BY_NAME, format_of, unrecognised
from .lines import side_of
from .log import OTHERS
from .parts import HELD_OUT
from .streams import is_url

# What lies beside the data in a download, a project or a crawler's output.
NOT_DATA = (
    *("readme*", "licen[cs]e*", "changelog*", "*.toml", "*.py", "*.log", "~$*"),
    *("dataset_info*.json", "users.csv", "*creators*", "prefect.yaml"),
)


@dataclass
class Source:
    format: str
    documents: Sequence[Document]
    count: int = 0
    capped: bool = False

    @property
    def name(self) -> str:
        names = list(dict.fromkeys(document.name for document in self.documents))
        return " + ".join(names) if len(names) < 3 else f"{names[0]} + {len(names) - 1} files"

    @property
    def location(self) -> str:
        return self.documents[0].location

    @property
    def settings(self) -> ReadSettings:
        return self.documents[0].settings

    @property
    def part(self) -> str:
        """In a file of several parts, the one that the latest pair came from."""
        return self.documents[0].part

    def without_cap(self) -> "Source":
        settings = self.settings.model_copy(update={"max_pairs": None})
        return Source(self.format, [replace(each, settings=settings) for each in self.documents])

    def pairs(self) -> Iterator[Pair]:
        """Its pairs. At their end, a source that had none or is mostly malformed is refused."""
        self.count, self.capped, tally = 0, False, Tally()
        for document in self.documents:
            document.tally, document.part = tally, ""
        pairs = BY_NAME[self.format].read(self.documents)
        for pair in self.up_to_cap(pairs) if self.settings.max_pairs else pairs:
            self.count += 1
            yield pair
        # Douban's wrong answers and repeated rows are sound, though they give no pair.
        sound = self.count + tally.skipped.total() if self.count else 0
        if tally.malformed > sound and not self.capped:
            raise UserError(
                f"{self.name} is mostly malformed as {self.format}: {tally.malformed:,} bad rows "
                f"and {self.count:,} pairs. Mend it, or name its format with --format.\n"
                f"The first is {tally.examples[0]}."
            )
        # The chosen speaker need not be in every chat of a folder.
        if not self.count and OTHERS not in tally.skipped:
            only = "".join(f", only {n:,} {why}" for why, n in tally.skipped.most_common(1))
            raise UserError(
                f"{self.name} holds no pairs as {self.format}{only}. "
                "Name a file of dialogues, or its format with --format."
            )

    def up_to_cap(self, pairs: Iterator[Pair]) -> Iterator[Pair]:
        """The first `read.max_pairs`, and besides them the held-out parts, wherever they lie."""
        counts: Counter[str] = Counter()
        for pair in pairs:
            part = self.part
            if part in HELD_OUT or not self.capped:
                counts[part] += 1
                yield pair
            self.capped = counts[""] + counts["train"] == self.settings.max_pairs
            if self.capped and part not in HELD_OUT and (not part or counts.keys() >= {*HELD_OUT}):
                return

    def report(self) -> dict[str, Any]:
        """What reading found, once `pairs` has ended."""
        tally = self.documents[0].tally
        texts = [] if BY_NAME[self.format].binary else self.documents
        return {
            "source": self.name,
            "format": self.format,
            "encoding": ", ".join(dict.fromkeys(document.encoding for document in texts)),
            "columns": tally.columns,
            "unread": tally.unread,
            "speaker_found": tally.speaker_found,
            "pairs": self.count,
            "capped": self.capped,
            "malformed": tally.malformed,
            "examples": tally.examples,
            "skipped": dict(tally.skipped),
        }


def files_under(folder: Path) -> Iterator[Path]:
    """In order of name, without hidden files, workspaces and links to folders."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise UserError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    for path in paths:
        if path.is_file():
            yield path
        elif path.is_dir() and not (path.is_symlink() or (path / MARKER).exists()):
            yield from files_under(path)


def find_sources(
    locations: Sequence[str],
    settings: ReadSettings,
    elsewhere: Collection[str] = (),
    curated: bool = False,
) -> tuple[list[Source], list[str]]:
    """The sources, and the files of a folder that were passed over.

    Files that are named `elsewhere`, such as a test file, are not read again from their folder.
    """
    found: dict[str, Source] = {}
    passed: list[str] = []
    for location in locations:
        if is_url(location) or not Path(location).is_dir():
            found[location] = source_at(location, settings, curated)
            continue
        for path in files_under(Path(location)):
            beside = any(fnmatch(path.name.lower(), pattern) for pattern in NOT_DATA)
            # Markdown beside a corpus describes it. Among an owner's answers it may be an FAQ.
            beside |= path.suffix.lower() == ".md" and not curated
            if beside or str(path) in elsewhere:
                passed.append(path.name)
            else:
                try:
                    found[str(path)] = source_at(str(path), settings, curated)
                except UnrecognisedError:
                    passed.append(path.name)
        if not any(Path(name).is_relative_to(location) for name in found):
            raise UserError(f"The folder {location} holds no corpus file. Name another.")
    sources = join_exports(join_parallel(list(found.values()), locations))
    for source in [source for source in sources if is_half(source)]:
        if source.location in locations or len(sources) == 1:
            raise unrecognised(source.documents[0])
        sources.remove(source)
        passed.append(source.name)
    return sources, passed


def source_at(location: str, settings: ReadSettings, curated: bool) -> Source:
    document = Document(location, settings, curated=curated)
    return Source(format_of(document).name, [document])


def is_half(source: Source) -> bool:
    return source.format == "parallel" and len(source.documents) == 1


def join_parallel(sources: list[Source], named: Sequence[str]) -> list[Source]:
    """Match parallel files by their names, or else two that were named in order."""
    # A blank line or a comma in each line can make half of a pair look like a whole.
    plain = [
        source
        for source in sources
        if is_half(source) or (source.format in ("chitchat", "csv") and not source.settings.format)
    ]
    sides: dict[tuple[str, ...], dict[int, Source]] = defaultdict(dict)
    for source in plain:
        if side := side_of(source.documents[0]):
            sides[side[0]][side[1]] = source
    couples = [(both[0], both[1]) for both in sides.values() if len(both) == 2]
    matched = {id(source) for couple in couples for source in couple}
    rest = [s for s in plain if id(s) not in matched and s.location in named]
    if len(rest) == 2 and any(map(is_half, rest)):
        couples.append((rest[0], rest[1]))
    for first, second in couples:
        first.format, first.documents = "parallel", [*first.documents, *second.documents]
    seconds = {id(second) for _, second in couples}
    return [source for source in sources if id(source) not in seconds]


def join_exports(sources: list[Source]) -> list[Source]:
    joined: dict[str | int, Source] = {}
    for at, source in enumerate(sources):
        first = joined.setdefault(source.format if BY_NAME[source.format].joined else at, source)
        if first is not source:
            first.documents = [*first.documents, *source.documents]
    return list(joined.values())
