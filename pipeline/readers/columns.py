"""Which columns of a table, or keys of a record, hold the pair."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...storage.errors import UserError
from ...text.normalize import quotable
from .column_names import (
    ALL_ANSWERS,
    BODY,
    CONTEXT,
    HEADING,
    NUMBER,
    QUESTION,
    RESPONSE,
    SIMILAR,
    SWITCHES,
    THREAD,
    TITLE,
)
from .document import Document
from .questions import NOTED_SEVERAL

MAX_UNREAD = 50  # named in the summary
LETTER = re.compile(r"[^\W\d_]")
REMEDY = "Name them with --set read.context_column=NAME --set read.response_column=NAME."


@dataclass
class Columns:
    """The places of a table's columns, by what they hold."""

    context: int
    response: int
    header: Sequence[str] = ()
    thread: int | None = None
    input: int | None = None  # Alpaca's: it follows the instruction
    similar: Sequence[int] = ()
    title: int | None = None
    flags: dict[str, int] = field(default_factory=dict)  # those of `SWITCHES` and `ALL_ANSWERS`
    unread: list[int] = field(default_factory=list)  # unused, and as yet seen to hold no text
    is_faq: bool = False  # a row may hold several questions or answers, or be switched off

    def name(self, at: int) -> str:
        return self.header[at].strip() if at < len(self.header) else ""


def plain(name: str) -> str:
    """A header without its case, width, spaces, required-field star or note in brackets."""
    name = unicodedata.normalize("NFKC", name[:100]).casefold().strip(" \t\r\n\ufeff\"'*#:")
    return re.sub(r"\s+", "", re.sub(r"(?<=.)\(.*\)$", "", name))


def candidates(
    names: Sequence[str], chosen: str | None, tiers: Sequence[re.Pattern[str]]
) -> list[int]:
    for wanted in [re.compile(re.escape(plain(chosen))), *tiers] if chosen else tiers:
        if found := [at for at, name in enumerate(names) if wanted.fullmatch(name)]:
            return found
    return []


def is_usual(name: str) -> bool:
    return any(side[0].fullmatch(plain(name)) for side in (CONTEXT, RESPONSE))


def unnumbered(name: str) -> str:
    return re.sub(f"{NUMBER}$", "", name, count=1)


def both_sides(document: Document, header: Sequence[str]) -> tuple[list[int], list[int]]:
    """The columns that could hold contexts, and responses. A chosen column serves one side."""
    context, response = (
        None if chosen and chosen.isdecimal() else chosen
        for chosen in (document.settings.context_column, document.settings.response_column)
    )
    names = [plain(name) for name in header]

    def without(chosen: str | None) -> list[str]:
        return ["" if chosen and name == plain(chosen) else name for name in names]

    responses = candidates(without(context), response, RESPONSE)
    if not responses and document.curated and candidates(names, context, [QUESTION, HEADING]):
        responses = candidates(without(context), None, [BODY])
    others = ["" if at in responses else name for at, name in enumerate(without(response))]
    contexts = candidates(others, context, CONTEXT)
    if not (context or response) and is_numbered_pair(names, contexts, responses):
        return [], []
    return contexts, responses


def is_numbered_pair(names: Sequence[str], contexts: list[int], responses: list[int]) -> bool:
    """Whether a row is like 问题1, 答案1: a pair itself, or the head of several side by side."""
    sides = [*contexts, *responses]
    numbered = contexts and responses and all(unnumbered(names[at]) != names[at] for at in sides)
    return bool(numbered) and not (len(contexts) > 1 and contexts[-1] < responses[0])


def is_header(document: Document, row: Sequence[str]) -> bool:
    return all(both_sides(document, row))


def named_columns(document: Document, header: Sequence[str]) -> Columns | None:
    contexts, responses = both_sides(document, header)
    if not (contexts and responses):
        return None
    repeats = repeats_of(header, contexts[0])
    contexts = [at for at in contexts if at not in repeats]
    for side, found in (("context", contexts), ("response", responses)):
        if len(found) > 1:
            raise UserError(
                f"The columns of {document.name} are ambiguous: "
                f"{listed([header[at] for at in found])} could each be the {side}. "
                f"Rename one, or choose with --set read.{side}_column=NAME."
            )
    return columns_under(document, header, contexts[0], responses[0])


def repeats_of(header: Sequence[str], context: int) -> list[int]:
    """The other columns that have a question column's name, but for a number: 问题1, 问题2."""
    stems = [unnumbered(plain(name)) for name in header]
    if not QUESTION.fullmatch(stems[context]):
        return []
    standard = stems[context].startswith("标准")  # then 用户问法 is another way to ask it
    same = [stem == stems[context] or (standard and QUESTION.fullmatch(stem)) for stem in stems]
    return [at for at, is_same in enumerate(same) if is_same and at != context]


def columns_under(
    document: Document, header: Sequence[str], context: int, response: int
) -> Columns:
    """What each column of a header is for, given the two that hold the pair."""
    names = [plain(name) for name in header]
    others = {at: name for at, name in enumerate(names) if at not in (context, response)}
    places = {name: at for at, name in reversed(others.items())}
    columns = Columns(context, response, header, title=places.get(TITLE))
    columns.thread = next((places[name] for name in THREAD if name in places), None)
    columns.input = places.get("input") if names[context] == "instruction" else None
    # Whoever chose one of several question columns wants that one alone.
    chosen = plain(document.settings.context_column or "") == names[context]
    repeats = [] if chosen else repeats_of(header, context)
    columns.similar = [at for at in others if at in repeats or SIMILAR.fullmatch(names[at])]
    columns.flags = {name: places[name] for name in (*SWITCHES, ALL_ANSWERS) if name in places}
    columns.is_faq = is_faq(document, columns)
    used = {columns.thread, columns.input, columns.title, *columns.similar}
    used |= {*columns.flags.values()} if columns.is_faq else set()
    columns.unread = [at for at in others if at not in used]
    note_columns(document, columns.name(context), columns.name(response))
    return columns


def is_faq(document: Document, columns: Columns) -> bool:
    """Whether a row may be more than a pair. A prompt or a context is one text, however long."""
    name = columns.name(columns.context)
    if columns.similar or columns.title is not None:
        return True
    if not QUESTION.fullmatch(plain(name)):
        return document.curated and not is_usual(name)
    several = NOTED_SEVERAL.search(name) or plain(name).endswith("s")
    return bool(document.curated or columns.flags or several)


def unnamed_columns(document: Document, rows: Sequence[Sequence[str]]) -> Columns:
    """With no header: the columns that the settings number, or else the only two."""
    chosen = [document.settings.context_column or "", document.settings.response_column or ""]
    width = max(map(len, rows))
    if all(number.isdecimal() and 1 <= int(number) <= width for number in chosen):
        note_columns(document, *chosen)
        return headless(document, width, int(chosen[0]) - 1, int(chosen[1]) - 1)
    wide = [row for row in rows if sum(bool(cell.strip()) for cell in row) > 1] or rows
    cells = [[row[at].strip() for row in wide if at < len(row)] for at in range(min(width, 100))]
    filled = [at for at, column in enumerate(cells) if 2 * sum(map(bool, column)) > len(wide)]
    if len(filled) == 2:
        numbered = len(wide) > 2 and all(cell.isdecimal() for cell in cells[filled[0]][1:])
        half_named = any(len(cell) > 1 and is_usual(cell) for cell in wide[0])
        if not (numbered or half_named):
            return headless(document, width, *filled)
    raise UserError(
        f"Cannot tell which columns of {document.name} hold the context and the response: its "
        f"first row is {listed(wide[0])}.\n{REMEDY} With no header, give numbers from 1."
    )


def headless(document: Document, width: int, context: int, response: int) -> Columns:
    unread = [at for at in range(width) if at not in (context, response)]
    return Columns(context, response, unread=unread, is_faq=document.curated)


def note_unread(document: Document, row: Sequence[str], columns: Columns) -> None:
    """Name, for the summary, each unused column in which this row has text."""
    for at in [at for at in columns.unread if at < len(row) and LETTER.search(row[at])]:
        columns.unread.remove(at)
        name = quotable(columns.name(at)[:200])[:30] or f"column {at + 1}"
        if name not in document.tally.unread and len(document.tally.unread) < MAX_UNREAD:
            document.tally.unread.append(name)


def note_columns(document: Document, *names: str) -> None:
    document.tally.columns += [name for name in names if name not in document.tally.columns]


def listed(cells: Sequence[str]) -> str:
    """The first cells, for a message."""
    shown = [repr(quotable(cell[:200])[:20]) for cell in cells[:8]]
    return ", ".join(shown) + (", …" if len(cells) > 8 else "")
