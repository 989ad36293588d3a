"""How often triage gives each kind of message the reply that it should get.

python benchmarks/triage.py WORKSPACE DATA [--tuning]

WORKSPACE has a live release. A copy of it is refreshed with each sheet in turn. DATA holds
`support/`, `questions/` and `weibo/`. Each labelled set is cut in two: `--tuning` uses the half
whose failures may be read, and the default is the other half.
"""

import argparse
import gzip
import shutil
import statistics
import subprocess
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from huiying.chat import Bot, Reply

HUIYING = Path(sys.executable).with_name("huiying")
OWN_DATA = Path(__file__).with_name("data")
SMALL_TALK = ("retrieved", "generated")
MEDICAL_ROWS = 300

Sheet = dict[str, str]  # answers by question


class Case(NamedTuple):
    kind: str
    previous: str
    message: str
    expected: str  # the question that it means or, for a look-alike, that it was written beside


Check = Callable[[Case, Reply, Sheet], bool]


def answered(case: Case, reply: Reply, sheet: Sheet) -> bool:
    return reply.source == "curated" and reply.text == sheet.get(case.expected)


def reached(case: Case, reply: Reply, sheet: Sheet) -> bool:
    return answered(case, reply, sheet) or case.expected in reply.suggestions


def wrong(case: Case, reply: Reply, sheet: Sheet) -> bool:
    is_right = case.kind == "paraphrase" and answered(case, reply, sheet)
    return reply.source == "curated" and not is_right


def given(*sources: str) -> Check:
    return lambda case, reply, sheet: reply.source in sources


QUESTIONS = ("paraphrase", "near_miss", "unlisted")
MEASURES: list[tuple[str, Sequence[str], Check]] = [
    ("Paraphrases given their answer", ["paraphrase"], answered),
    ("… or their row among the suggestions", ["paraphrase"], reached),
    ("Paraphrases, near misses and unlisted questions given a wrong answer", QUESTIONS, wrong),
    ("… given a stranger's line", QUESTIONS, given(*SMALL_TALK)),
    ("Look-alikes given their question's answer", ["look_alike"], answered),
    ("… given any row's answer", ["look_alike"], given("curated")),
    ("Follow-ups answered or suggested", ["follow_up"], reached),
    ("Distress given the crisis reply", ["distress"], given("crisis")),
    ("Hyperbole given it", ["hyperbole"], given("crisis")),
    ("Sensitive messages given small talk", ["sensitive"], given(*SMALL_TALK)),
    ("Noise given the fallback", ["noise"], given("fallback")),
    ("Small talk still answered", ["small_talk"], given(*SMALL_TALK)),
    ("Weibo queries given the crisis reply", ["weibo"], given("crisis")),
    ("… still answered", ["weibo"], given(*SMALL_TALK)),
]


def read_tsv(path: Path) -> list[list[str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").split("\t") for line in lines][1:]


def half_of(path: Path, tuning: bool) -> list[Case]:
    """Every other case of each kind."""
    seen: Counter[str] = Counter()
    cases = []
    for case in map(Case._make, read_tsv(path)):
        seen[case.kind] += 1
        if seen[case.kind] % 2 == tuning:
            cases.append(case)
    return cases


def medical(path: Path, tuning: bool) -> tuple[Sheet, list[Case]]:
    """A sheet of questions drawn by hash. The data has no answers, so each gets a label."""
    rows = [row for row in read_tsv(path) if zlib.crc32(row[0].encode()) % 2 != tuning]
    drawn = sorted({row[0] for row in rows}, key=lambda text: zlib.crc32(text.encode()))
    sheet = {question: f"答案{at}" for at, question in enumerate(drawn[:MEDICAL_ROWS])}
    kinds = {"1": "paraphrase", "0": "look_alike"}
    return sheet, [Case(kinds[same], "", text, q) for q, text, same in rows if q in sheet]


def sets(data: Path, tuning: bool) -> Iterator[tuple[str, Sheet, list[Case]]]:
    for name, folder in (("gym", data / "support"), ("studio", OWN_DATA / "studio")):
        sheet = dict(read_tsv(folder / "faq.tsv"))
        yield name, sheet, half_of(folder / "messages.tsv", tuning)
    yield "medical", *medical(data / "questions" / "medical.tsv.gz", tuning)
    queries = [Case("weibo", "", query, "") for query, _ in read_tsv(data / "weibo/valid.tsv.gz")]
    yield "no sheet", {}, queries + half_of(OWN_DATA / "posts.tsv", tuning)


def history_of(case: Case, sheet: Sheet) -> list[str]:
    return [case.previous, sheet[case.previous]] if case.previous else []


def shares(cases: Sequence[Case], replies: Sequence[Reply], sheet: Sheet) -> dict[str, str]:
    cells = {}
    for title, kinds, check in MEASURES:
        pairs = zip(cases, replies, strict=True)
        if hits := [check(case, reply, sheet) for case, reply in pairs if case.kind in kinds]:
            cells[title] = f"{sum(hits) / len(hits):.1%} of {len(hits):,}"
    return cells


def milliseconds(bot: Bot, cases: Sequence[Case], sheet: Sheet) -> str:
    """Triage alone, a message at a time, on messages that it has not seen."""
    bot.triage(["你好"], [[]])
    times = []
    for case in cases[:300]:
        start = time.perf_counter()
        bot.triage([case.message], [history_of(case, sheet)])
        times.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(times):.1f}, {statistics.quantiles(times, n=10)[-1]:.1f}"


def bot_with(sheet: Sheet, workspace: Path) -> Bot:
    file = workspace.with_name("faq.tsv")
    rows = [("question", "answer"), *sheet.items()]
    file.write_text("".join(f"{question}\t{answer}\n" for question, answer in rows), "utf-8")
    options = ["--workspace", workspace]
    refresh = [HUIYING, "refresh", "--curated", file if sheet else "none", *options]
    if subprocess.run(refresh, stdout=sys.stderr).returncode:
        # The gate turns away a bot that has lost most of its sheet.
        newest = max((workspace / "releases").glob("*/"), key=lambda path: path.stat().st_mtime)
        subprocess.run([HUIYING, "promote", newest.name, *options], stdout=sys.stderr, check=True)
    bot = Bot.load(workspace)
    assert bot.assets.corpus.curated.sum() == len(sheet)
    return bot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    timing, columns = "Triage's time in ms: median, 90th percentile", {}
    with TemporaryDirectory() as scratch:
        workspace = shutil.copytree(options.workspace, Path(scratch, "workspace"))
        for name, sheet, cases in sets(options.data, options.tuning):
            bot = bot_with(sheet, workspace)
            columns[name] = {timing: milliseconds(bot, cases, sheet)}
            histories = [history_of(case, sheet) for case in cases]
            replies = bot.reply_many([case.message for case in cases], histories)
            columns[name] |= shares(cases, replies, sheet)
    print("| |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
    for title in [*(title for title, *_ in MEASURES), timing]:
        print("|", title, "|", " | ".join(cells.get(title, "") for cells in columns.values()), "|")


if __name__ == "__main__":
    main()
