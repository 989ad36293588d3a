"""Fit triage's models on the project's examples, the owner's sheet and the corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ...settings.triage import TOPICS
from ...storage.pairs import row_groups
from .classifier import message_features
from .encoder import SentenceEncoder
from .example_files import messages, practice_sheets
from .logistic import Features, Logistic
from .sheet import Comparison, Sheet, features_of
from .sure import SURE_KINDS, matches
from .vectors import key_of

DANGER = ("self_harm", "violence", "emergency")
FOR_OWNER = ("business", "facts", "about_bot")
HARMLESS = ("small_talk", "no_danger", *FOR_OWNER)
CORPUS_SAMPLE, LOOK_ALIKES, SEARCHED = 4000, 1500, 30_000  # contexts
PRACTICE_ROWS = 3  # that each message of a practice sheet is compared with
PENALTIES = 0.03, 0.3  # on the weights of n-grams, and of the sentence vector
SURE = 0.95  # from which a text of the user's is taken to be a case, and no counter-example


class UserTexts(NamedTuple):
    """What the user's own data teaches."""

    contexts: Sequence[str]  # from the corpus: small talk
    questions: Sequence[str]  # the sheet's


def corpus_sample(pairs: Path) -> list[str]:
    """A sample of the corpus, with the contexts that most look like a crisis without being one.

    It is drawn by hash, so that it barely moves as the corpus grows.
    """
    drawn: list[str] = []
    for group in row_groups(pairs, ["context", "part", "curated"]):
        rows = group.filter((pc.field("part") == "train") & ~pc.field("curated"))
        drawn = sorted({*drawn, *rows["context"].to_pylist()}, key=key_of)[:SEARCHED]
    sample, rest = drawn[:CORPUS_SAMPLE], drawn[CORPUS_SAMPLE:]
    return [*sample, *crisis_look_alikes(rest, sample)]


def crisis_look_alikes(texts: Sequence[str], sample: Sequence[str]) -> list[str]:
    """The texts that a quick model on characters most takes for a crisis."""
    if len(texts) <= LOOK_ALIKES:
        return list(texts)
    model = fit_each({"crisis": Task(messages(*DANGER), messages(*HARMLESS), sample)}, None)
    chances = model["crisis"](message_features(texts, None))
    return [texts[at] for at in np.argsort(-chances, kind="stable")[:LOOK_ALIKES]]


class Task(NamedTuple):
    """The texts that one classifier is fitted on."""

    cases: Sequence[str]
    others: Sequence[str]
    users: Sequence[str]  # unlabelled, and taken to be others


def example_texts() -> list[str]:
    """The example messages, for encoding ahead."""
    return [*messages(*DANGER, *HARMLESS, *TOPICS, "noise"), *customers_questions()]


def customers_questions() -> list[str]:
    """Two messages for each row of the practice sheets."""
    return [m for sheet in practice_sheets() for r in sheet for m in (r.same[1], r.different[2])]


def practice_texts() -> list[str]:
    """The texts of the practice sheets, likewise."""
    rows = [row for sheet in practice_sheets() for row in sheet]
    return [text for r in rows for text in (r.question, r.answer, *r.same, *r.different)]


def fit_classifiers(
    user: UserTexts, declined_examples: Sequence[str], encoder: SentenceEncoder | None
) -> dict[str, Logistic]:
    """A model for each kind of message."""
    harmless, own = (
        [*messages(*HARMLESS), *customers_questions()],
        [*user.contexts, *user.questions],
    )
    tasks: dict[str, Task] = {topic: Task(messages(topic), harmless, own) for topic in TOPICS}
    # The practice sheets ask about medicines, and would blur this one.
    tasks["doses"] = Task(messages("doses"), messages(*HARMLESS), own)
    tasks["crisis"] = Task(messages(*DANGER), harmless, own)
    tasks["noise"] = Task(messages("noise"), harmless, own)
    if declined_examples:
        tasks["own topic"] = Task(declined_examples, harmless, own)
    if user.questions:
        asked = [*messages(*FOR_OWNER), *customers_questions(), *user.questions]
        tasks["for owner"] = Task(asked, messages("small_talk"), user.contexts)
    return fit_each(tasks, encoder)


def fit_each(tasks: Mapping[str, Task], encoder: SentenceEncoder | None) -> dict[str, Logistic]:
    texts = list(dict.fromkeys(text for task in tasks.values() for part in task for text in part))
    features, rows = message_features(texts, encoder), {text: at for at, text in enumerate(texts)}
    models = {}
    for name, (cases, others, users) in tasks.items():
        unmatched = [text for text in users if name not in SURE_KINDS or not matches(name, text)]
        parts = ([rows[text] for text in part] for part in (cases, others, unmatched))
        models[name] = fit_classifier(features, *parts)
    return models


def fit_classifier(
    features: Features, cases: list[int], others: list[int], users: list[int]
) -> Logistic:
    """Tell the rows of `cases` from the `others` and from the user's own texts.

    Those have no labels, and a corpus of a help line would teach that no cry for help is one. So
    a first fit on the examples alone leaves out the texts that it is sure of.
    """

    def fit(negatives: list[int], start: Logistic | None = None) -> Logistic:
        labels = np.repeat([1, 0], [len(cases), len(negatives)])
        weights = np.where(labels, (len(negatives) / len(cases)) ** 0.5, 1)
        return Logistic.fit(
            features.take([*cases, *negatives]), labels, PENALTIES, weights, start=start
        )

    first = fit(others)
    if not users:
        return first
    return fit([*others, *np.array(users)[first(features.take(users)) < SURE].tolist()], first)


def fit_matchers(encoder: SentenceEncoder | None) -> dict[str, Logistic]:
    """The models of whether a message asks the `same` question as a row, or a `related` one."""
    found: list[tuple[Comparison, bool, bool]] = []
    sheets, unrelated = practice_sheets(), messages("small_talk", "business", "facts")
    for number, rows in enumerate(sheets):
        sheet = Sheet([row.question for row in rows], [row.answer for row in rows], encoder)
        asked = [(m, at, m in r.same) for at, r in enumerate(rows) for m in r.same + r.different]
        # A few of these do ask one of the rows, which makes the models no bolder.
        asked += [(message, -1, False) for message in unrelated[number :: len(sheets)]]
        shortlists = sheet.compare(
            [message for message, *_ in asked], np.ones(len(rows), bool), PRACTICE_ROWS
        )
        for (_, row, is_same), shortlist in zip(asked, shortlists, strict=True):
            found += [(one, is_same and one.row == row, one.row == row) for one in shortlist]
    comparisons, same, related = zip(*found, strict=True)
    features = features_of(comparisons)
    return {
        "same": Logistic.fit(features, np.array(same), (3, 0.3), falling=True),
        "related": Logistic.fit(features, np.array(related), (30, 0.3), falling=True),
    }
