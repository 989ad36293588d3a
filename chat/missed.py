"""Which of the missed messages a bot still cannot answer, grouped by what they ask."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..storage.missed import Miss
from ..text.normalize import normalize_question
from .bot import Bot
from .triage.concepts import Concept
from .triage.curated import CERTAIN, key_of_question
from .triage.difference import Difference
from .triage.grams import letters_of
from .triage.logistic import Logistic
from .triage.reading import TriageModels
from .triage.sheet import Comparison, Sheet, features_of, shortened
from .turn import Reply

UNANSWERED = ("suggestion", "fallback")
BATCH = 128  # wordings that are compared with all the others at once


@dataclass
class Group:
    """Messages that ask one question."""

    wordings: list[str]  # the commonest first
    count: int
    last: str  # when it was last asked
    nearest: str  # the curated question that the bot would suggest, if any


def still_missed(bot: Bot, misses: Sequence[Miss]) -> list[Group]:
    """The questions that get a suggestion or the fallback even now, the commonest first."""
    misses = [miss for miss in misses if letters_of(miss.text)]
    keys = [key_of_question(miss.text) for miss in misses]
    counts, latest = Counter(keys), dict(zip(keys, misses, strict=True))
    order = sorted(counts, key=lambda key: (-counts[key], len(key)))
    replies = bot.reply_many([latest[key].text for key in order]) if order else []
    wordings = [
        Group([latest[key].text], counts[key], latest[key].time, suggested(reply))
        for key, reply in zip(order, replies, strict=True)
        if reply.source in UNANSWERED
    ]
    groups: dict[int, Group] = {}
    leaders = leaders_of([one.wordings[0] for one in wordings], TriageModels.of(bot.assets))
    for wording, leader in zip(wordings, leaders, strict=True):
        if (group := groups.setdefault(leader, wording)) is not wording:
            group.wordings += wording.wordings
            group.count += wording.count
            group.last = max(group.last, wording.last)
    return sorted(groups.values(), key=lambda group: -group.count)


def suggested(reply: Reply) -> str:
    return next(iter(reply.suggestions), "")


def leaders_of(texts: Sequence[str], triage: TriageModels) -> list[int]:
    """For each text, the place of the first one that asks the same.

    Each is compared with first ones only, so that no chain of small steps joins two questions.
    """
    if not texts:
        return []
    texts = shortened([*map(normalize_question, texts)])
    sheet = Sheet(texts, [""] * len(texts), triage.encoder)
    is_leader, leaders = np.zeros(len(texts), bool), []
    for start in range(0, len(texts), BATCH):
        for at, cosines in enumerate(sheet.similarities(texts[start : start + BATCH]), start):
            near = sheet.shortlist(texts[at], cosines, is_leader) if at else ()
            same = (one.row for one in near if asks_the_same(one, triage.models))
            leaders.append(next(same, at))
            is_leader[at] = leaders[-1] == at
    return leaders


def asks_the_same(comparison: Comparison, models: Mapping[str, Logistic]) -> bool:
    """Whether two texts may share an answer. The bar is the one for giving a curated answer."""
    one, other = comparison.difference.message, comparison.difference.question
    if comparison.difference.conflict or Difference(other, one, ()).conflict:
        return False
    if subject(one) and subject(one) == subject(other):
        return True
    # Only a release with a sheet has this model.
    return "same" in models and models["same"](features_of([comparison]))[0] >= CERTAIN


def subject(concepts: Sequence[Concept]) -> list[str]:
    """In order, since 北京到上海 is not 上海到北京."""
    return [concept.name for concept in concepts if concept.kind != "vague"]
