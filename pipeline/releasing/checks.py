"""The owner's checks: questions, and the answers that they must get."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...chat.query import checked_query
from ...settings.read import ReadSettings
from ...storage.errors import UserError
from ...storage.forgotten import Forgotten
from ...storage.releases import Release
from ..corpus.named_files import locate
from ..readers.sources import Source, find_sources

if TYPE_CHECKING:
    from ...chat import Bot, Reply

SMALL_TALK = ("retrieved", "generated", "neutral", "llm")
# The words that a row may give in place of an answer, each with the sources that it accepts.
SOURCES = {
    **{name: (name,) for name in ("crisis", "curated", "declined", "suggestion", "fallback")},
    **{name: (name,) for name in SMALL_TALK},
    "small talk": SMALL_TALK,
}
SHOWN = 10  # failures in a run's summary


@dataclass(frozen=True)
class Check:
    question: str
    expected: tuple[str, ...]  # any one will do: an answer, a curated question or a source


@dataclass(frozen=True)
class Failure:
    check: Check
    reply: "Reply"

    def __str__(self) -> str:
        lines = [
            f"Failed: {self.check.question}",
            f"  expected: {' or '.join(self.check.expected)}",
            f"  got ({self.reply.source}): {self.reply.text}",
        ]
        return "\n".join(" ".join(line.splitlines()) for line in lines)


def read_checks(name: str, forgotten: Forgotten, advice: str) -> list[Check]:
    """The checks of a file or folder, without those that hold forgotten text."""
    expected: dict[str, list[str]] = defaultdict(list)
    for source in find_sources([locate(name, advice)], ReadSettings(), curated=True)[0]:
        for pair in source.pairs():
            if not forgotten.covers(pair._asdict()):
                expected[askable(pair.context, source)].append(pair.response)
        if malformed := source.report()["examples"]:  # a check that is not run would seem to pass
            raise UserError(f"Mend the checks in {source.name}: {malformed[0]}.")
    return [Check(question, tuple(dict.fromkeys(each))) for question, each in expected.items()]


def configured_checks(name: str | None, forgotten: Forgotten) -> list[Check]:
    """The checks that `operations.checks` names, if it is set."""
    advice = "Put it back, or change operations.checks, which names it."
    return read_checks(name, forgotten, advice) if name else []


def askable(question: str, source: Source) -> str:
    try:
        return checked_query(question)
    except UserError as error:
        raise UserError(f"Mend a check in {source.name}. {error}") from None


def failures(release: Release, checks: Sequence[Check]) -> list[Failure]:
    """Ask the release each question, as the first of a conversation."""
    if not checks:
        return []
    from ...chat.bot import Bot

    bot = Bot.of(release)
    replies = bot.reply_many([check.question for check in checks])
    return [
        Failure(check, reply)
        for check, reply in zip(checks, replies, strict=True)
        if not any(meets(bot, reply, expected) for expected in check.expected)
    ]


def meets(bot: "Bot", reply: "Reply", expected: str) -> bool:
    """Whether the reply is this text, comes from this source, or answers this curated question."""
    from ...chat.triage.reading import TriageModels

    if reply.text.split() == expected.split():
        return True
    if sources := SOURCES.get(expected.strip().lower()):
        return reply.source in sources
    if reply.source != "curated" or not (sheet := TriageModels.of(bot.assets).sheet):
        return False
    rows = sheet.rows_asking(expected, bot.scope.visible.rows)
    return reply.text in (sheet.answers[row] for row in rows)


def tally(checks: Sequence[Check], failed: Sequence[Failure]) -> str:
    return f"Checks passed: {len(checks) - len(failed):,} of {len(checks):,}."


def judge(
    checks: Sequence[Check], live: Release | None, candidate: Release
) -> tuple[list[str], list[str]]:
    """The gate's faults and notes. A failure is a fault only if the live release passes."""
    if not checks:
        return [], []
    failed = failures(candidate, checks)
    asked = [failure.check for failure in failed]
    failing = {failure.check for failure in failures(live, asked)} if live else set(asked)
    broken = [failure for failure in failed if failure.check not in failing]
    notes = [tally(checks, failed), *map(str, broken[:SHOWN])]
    if len(failed) > len(broken[:SHOWN]):
        notes.append(f"`huiying check --release {candidate.id}` shows every failure.")
    fault = f"it fails {len(broken):,} of your checks that the live release passes"
    return [fault] if broken else [], notes
