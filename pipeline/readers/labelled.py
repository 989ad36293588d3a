"""FAQs as plain text, with a label before each question and answer: 问： and 答：, Q: and A:."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...storage.pairs import Pair
from .delimited import header_delimiter
from .document import Document, most
from .faq_rows import answer_pairs
from .questions import asks, listed_questions

NUMBER = r"[\d一二三四五六七八九十]{1,4}"
NUMBERING = rf"(?:[(（]{NUMBER}[)）]|{NUMBER}(?:[、．)）]|\.(?!\d)))\s*"
OUTSIDE = "titles and notes between questions"


def label(words: str) -> re.Pattern[str]:
    """A line that opens with one of these words, however it is numbered or dressed."""
    word = rf"(?:{words}) ?(?P<number>{NUMBER})?"
    return re.compile(
        rf"\s*+(?:#++\s*+|[>*-] )?(?P<bold>\*\*)?(?:{NUMBERING})?(?P<open>[【\[])?{word}"
        r"(?(open)[】\]][:：]?|(?:\*\*)? ?(?:[:：]|(?(number)[.、．]|(?!))))"
        r"(?(bold)(?:\*\*)?)\s*+(?P<text>.*)",
        re.IGNORECASE,
    )


QUESTION = label("问题?|問題?|提问|标准问题?|[qＱ]|question")
SIMILAR = label("相似问[题法]?|扩展问[题法]?")
ANSWER = label("答案?|回答|解答|答复|回复|[aＡ]|answer")
ANSWER_IN_LINE = re.compile(r"(?<=[\s?？])(?=(?:答案?|回答|A)\d*[:：])")
FENCE = re.compile(r"```\w*\s*$")  # code may hold anything, a label too
RULE = re.compile(r"\s*[-=*_—]{3,}\s*")
SECTION = re.compile(
    r"#+ .*|【[^】]*】|(?:[一二三四五六七八九十]+、|第.{1,3}[章节部])[^，。：！]{1,20}"
)


@dataclass
class Entry:
    number: int
    questions: list[str]
    lines: list[str] = field(default_factory=list)  # those after the last label
    label: str = ""  # the number in the question's label, if any
    answered: bool = False


def is_labelled(document: Document) -> bool:
    prose = re.sub(r"(?s)```.*?```", "", "\n".join(document.head_lines)).split("\n")
    lines = [line for _, line in one_label_each(enumerate(prose))]
    questions = [at for at, line in enumerate(lines) if QUESTION.match(line)]
    answers = [at for at, line in enumerate(lines) if ANSWER.match(line)]
    # `A：` alone is a speaker in a script.
    replies = [at for at in answers if at and "答" in lines[at][:6] and asks(lines[at - 1])]
    if not (questions and (answers or len(questions) > 1)) and len(replies) < 2:
        return False
    if document.has_suffix(".csv", ".tsv") or header_delimiter(document) in ("\t", ",", ";"):
        return False
    if most("\t" in line.strip() for line in lines) and 2 * len(questions + answers) < len(lines):
        return False  # a table, a few of whose cells have labels
    headings = [line for line in lines if line.startswith("#")]
    if sum(map(asks, headings)) >= max(len(questions), 1) and not any(map(ANSWER.match, headings)):
        return False  # Markdown, whose headings say where each answer ends
    share = 0.02 if document.curated else 0.15
    return min(questions + replies) < 20 and len(questions + answers) > share * len(lines)


def one_label_each(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Part a line that holds both a question and its answer."""
    for number, line in lines:
        parts = ANSWER_IN_LINE.split(line, 1) if QUESTION.match(line) else [line]
        yield from ((number, part) for part in parts)


def labelled_text(found: re.Match[str]) -> str:
    """What follows a label, without the end of bold type that began before the label."""
    text = found["text"].rstrip()
    return text.removesuffix("**") if found["bold"] and text.count("**") % 2 else text


def read_labelled(document: Document) -> Iterator[Pair]:
    for entry in entries(document):
        if entry.questions:
            answer = without_next_title(document, entry.lines)
            yield from answer_pairs(document, entry.number, entry.questions, [answer])
        else:
            document.skip(OUTSIDE, sum(bool(line.strip()) for line in entry.lines))


def entries(document: Document) -> Iterator[Entry]:
    """Each question with the lines of its answer. The first entry is what precedes them all."""
    entry, fenced = Entry(0, []), False
    for number, line in one_label_each(document.lines()):
        fenced ^= bool(FENCE.search(line)) and line.count("```") == 1
        if fenced and entry.answered:
            entry.lines.append(line)
        elif found := QUESTION.match(line):
            label = found["number"] or ""
            if not entry.questions or entry.answered or entry.lines or label != entry.label:
                yield entry
                entry = Entry(number, [], label=label)
            entry.questions.append(labelled_text(found))
        elif entry.questions and (found := SIMILAR.match(line)):
            entry.questions += listed_questions(labelled_text(found), "")
        elif (found := ANSWER.match(line)) and entry.questions and not entry.answered:
            entry.questions[-1] = "\n".join([entry.questions[-1], *entry.lines])
            entry.lines, entry.answered = [labelled_text(found)], True
        elif found and (question := unlabelled_question(entry, line)):
            yield entry
            entry = Entry(number, [question], [labelled_text(found)], answered=True)
        elif found and entry.answered and line.lstrip().startswith("答"):  # a second answer
            yield entry
            entry = Entry(number, entry.questions, [labelled_text(found)], answered=True)
        elif entry.questions and not entry.questions[-1]:
            entry.questions[-1] = line.strip()  # its label had a line to itself
        else:
            entry.lines.append(line)
    yield entry


def unlabelled_question(entry: Entry, answer: str) -> str:
    """Take from the entry's end the question to an answer that follows no label."""
    filled = [at for at, line in enumerate(entry.lines) if line.strip()]
    if len(filled) <= entry.answered or "答" not in answer[:6]:
        return ""
    line = entry.lines[filled[-1]].strip().lstrip("#").strip(" *")
    if entry.answered and not (asks(line) or re.match(NUMBERING, line)):
        return ""
    del entry.lines[filled[-1] :]
    return re.sub(f"^{NUMBERING}", "", line)


def without_next_title(document: Document, lines: list[str]) -> str:
    """An answer without the rule or the section's title that stands before the next question."""
    end = len(lines)
    while end > 1:
        line = lines[end - 1].strip()
        apart = line.startswith("#") or not lines[end - 2].strip()
        in_list = line[1:2] == "、" and any(each.startswith("一、") for each in lines[: end - 1])
        if apart and SECTION.fullmatch(line) and not in_list and any(lines[: end - 1]):
            document.skip(OUTSIDE)
        elif line and not RULE.fullmatch(line):
            break
        end -= 1
    return "\n".join(line.rstrip() for line in lines[:end])
