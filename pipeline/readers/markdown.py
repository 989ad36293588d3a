"""FAQs in Markdown: a heading for each question, or tables of questions and answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import dedent

from ...storage.errors import UserError
from ...storage.pairs import Pair
from .delimited import Row
from .document import Document, most
from .faq_rows import answer_pairs
from .labelled import ANSWER, NUMBERING, OUTSIDE, QUESTION, RULE, labelled_text
from .questions import asks, mostly_ask
from .tables import has_header, table_pairs

MAX_CHARACTERS = 5_000_000  # the parser needs the whole text
BOLD_LEVEL = 7  # a question in bold type ranks below every heading
BOLD = re.compile(r"(?:\d+\. |[-*] )?\*\*([^*]+)\*\*|(?:<details[^>]*>\s*)?<summary>(.+)</summary>")
FOLDING = re.compile(r"\s*</?details[^>]*>\s*")
TABLE_RULE = re.compile(r"^ *\|? *:?-+:? *\|[-:| ]*-[:| ]*$", re.MULTILINE)


@dataclass
class Section:
    """A heading, and the lines from its own to the next heading's."""

    level: int
    title: str
    start: int
    body: int
    end: int = 0
    tables: list[range] = field(default_factory=list)


def is_markdown(document: Document) -> bool:
    named = document.has_suffix(".md", ".markdown")
    first = document.head_lines[0]
    if not (named or re.match(r"# |##|\|", first) or TABLE_RULE.search(document.head[:500])):
        return False
    if document.has_suffix(".csv", ".tsv"):
        return False
    lines = document.head[:20_000].split("\n")
    sections = outline(lines)
    if any(faq_table(document, lines, table) for each in sections for table in each.tables):
        return True
    titles = [entry.title for entry in questions_of(sections)]
    if any(title.startswith("intent:") for title in titles):  # Rasa 1: examples, and no answers
        return False
    return mostly_ask(titles, 0.4) or (document.curated and len(titles) > 1)


def read_markdown(document: Document) -> Iterator[Pair]:
    lines, size = [], 0
    for _, line in document.lines():
        lines.append(line.replace("\r", " "))
        if (size := size + len(line) + 1) > MAX_CHARACTERS:
            raise UserError(
                f"{document.name} has over {MAX_CHARACTERS:,} characters of Markdown. Split it."
            )
    sections = outline(lines)
    entries = {entry.start: entry for entry in questions_of(sections)}
    done = 0
    for section in (section for section in sections if section.start >= done):
        entry = entries.get(section.start) if section.level else None
        tables = [rows for table in section.tables if (rows := faq_table(document, lines, table))]
        if entry and (asks(entry.title) or not tables):
            answer, done = answer_in(lines[entry.body : entry.end]), entry.end
            yield from answer_pairs(document, entry.start + 1, [entry.title], [answer])
            continue
        for rows in tables:
            yield from table_pairs(document, rows, headed=True)
        filled = sum(bool(line.strip()) for line in lines[section.start : section.end])
        document.skip(OUTSIDE, filled - sum(len(rows) + 1 for rows in tables))


def outline(lines: Sequence[str]) -> list[Section]:
    """The sections in order. The first, of level 0, is what precedes all headings."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
    sections = [Section(0, "", 0, 0)]
    tokens = parser.parse("\n".join(lines))
    for token, inner in pairwise(tokens):
        if token.level or not token.map:
            continue
        start, end = token.map
        if token.type == "table_open":
            sections[-1].tables.append(range(start, end))
        # Dashes under a sentence are more often a rule between entries than a heading's mark.
        elif token.type == "heading_open" and (
            token.markup != "-" or is_one_question(inner.content)
        ):
            sections.append(Section(int(token.tag[1]), bare(inner.content), start, end))
        elif token.type in (
            "paragraph_open",
            "heading_open",
            "bullet_list_open",
            "ordered_list_open",
        ):
            sections += unmarked_headings(lines, range(start, end), sections[-1])
    for section, end in zip(sections, [*(s.start for s in sections[1:]), len(lines)], strict=True):
        section.end = end
    return sections


def is_one_question(text: str) -> bool:
    return "\n" not in text and text.endswith(("?", "？"))


def unmarked_headings(lines: Sequence[str], block: range, above: Section) -> Iterator[Section]:
    """Questions in bold type or in a fold, and headings that lack the space after their marks."""
    in_answer = above.level not in (1, BOLD_LEVEL) and asks(above.title)
    for at in block:
        line = lines[at].rstrip()
        if (tight := re.fullmatch(r"(#{1,6})([^#]+)", line)) and asks(line):
            yield Section(len(tight[1]), bare(tight[2]), at, at + 1)
        elif not in_answer and (bold := BOLD.fullmatch(line)):
            title = bare(bold[1] or bold[2])
            if is_one_question(title):
                yield Section(BOLD_LEVEL, title, at, at + 1)


def bare(heading: str) -> str:
    """A heading without its bold type, anchor, label and number."""
    text = re.sub(r"\*\*|</?(?:b|strong|a)\b[^>]*>|\{#[\w-]+\}", "", heading).strip()
    labelled = QUESTION.match(text)
    return labelled_text(labelled) if labelled else re.sub(f"^{NUMBERING}", "", text)


def questions_of(sections: Sequence[Section]) -> Iterator[Section]:
    """The headings that are questions, each reaching to the end of its answer.

    One with headings below it is a title, unless it asks something and they do not.
    """
    at = 1
    while at < len(sections):
        section, after = sections[at], at + 1
        while after < len(sections) and sections[after].level > section.level:
            after += 1
        below = sections[at + 1 : after]
        is_page_title = at == section.level == 1 and after == len(sections)
        if not below or (asks(section.title) and not is_page_title):
            whole = not most((asks(each.title) for each in below), 0)
            at = after - 1 if whole else at
            yield Section(
                section.level, section.title, section.start, section.body, sections[at].end
            )
        at += 1


def answer_in(lines: Sequence[str]) -> str:
    """The lines as they are written, without a label before them or a rule after them."""
    kept = [line.rstrip() for line in lines if not FOLDING.fullmatch(line)]
    while kept and (not kept[-1].strip() or RULE.fullmatch(kept[-1])):
        kept.pop()
    first, newline, rest = dedent("\n".join(kept)).strip().partition("\n")
    labelled = None if re.search(r"^[-* ]{0,4}B[:：]", rest, re.MULTILINE) else ANSWER.match(first)
    return (labelled_text(labelled) if labelled else first) + newline + rest


def faq_table(document: Document, lines: Sequence[str], table: range) -> list[Row]:
    """A table's header and rows, or nothing if it is not one of questions and answers."""
    rows = [(at + 1, cells_in(lines[at])) for at in table if at != table.start + 1]
    asking = len(rows[0][1]) == 2 and mostly_ask(cells[0] for _, cells in rows[1:])
    return rows if asking or has_header(document, rows) else []


def cells_in(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line.strip())
    cells = (cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner))
    return [re.sub(r"<br ?/?>", "\n", cell) for cell in cells]
