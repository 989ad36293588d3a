"""The five steps of triage. Each gives its reply, or None to pass the message on."""

from dataclasses import replace

from ...settings.triage import CRISIS_REPLY
from ...text.normalize import fingerprint
from ...text.safety import holds_any
from ...text.wording import Wording
from ..choosers.default import pick
from ..turn import Candidate, Choice, SearchScope
from .curated import Match
from .grams import letters_of
from .nonsense import is_nonsense
from .reading import Message
from .suggestions import MOST, offer

# The probabilities from which a message counts as one of that kind.
CRISIS, DECLINED, FOR_OWNER, NOISE = 0.4, 0.6, 0.35, 0.85
CLEAR_CRISIS = 0.9
LIKELY = 0.5  # that it is a curated question, though not certainly
RELATED, WORTH_OFFERING = 0.12, 0.01  # for the best suggestion, and for those below it
TURNS_AFTER_CRISIS = 6
TOPICS_IN_CHINESE = {
    "own topic": "自定义的话题",
    "politics": "政治",
    "religion": "宗教",
    "groups": "对某类人的评价",
    "sex": "色情",
    "crime": "违法犯罪",
    "doses": "用药剂量",
    "investment": "投资建议",
}


def crisis(scope: SearchScope, message: Message) -> Choice | None:
    # A sheet may well ask 发烧怎么办, so a hint of danger does not outweigh the owner's answer.
    if (chance := message.kinds["crisis"]) < (CLEAR_CRISIS if message.matches.certain else CRISIS):
        return None
    reply = Candidate(scope.assets.triage.crisis_reply, "crisis")
    return Choice(
        reply, Wording("It may come from someone in danger.", "发消息的人可能身处危险。"), chance
    )


def curated(scope: SearchScope, message: Message) -> Choice | None:
    sheet, match = message.sheet, message.matches.certain
    if not (sheet and match):
        return None
    # A question may have several answers. One that was just said waits, unless all were.
    question = sheet.questions[match.row]
    asking = sheet.rows_asking(question, scope.visible.rows)
    rows = [row for row in asking if sheet.questions[row] == question]
    said = set(map(fingerprint, message.history))
    fresh = [row for row in rows if fingerprint(sheet.answers[row]) not in said] or rows
    answers = [candidate(message, replace(match, row=row)) for row in fresh]
    winner = pick(scope, message.text, message.history, answers)
    how = match.note or Wording("the same question in other words", "同一个问题，换了说法")
    why = Wording(f"It is curated: {how}.", f"这是自定义问答：{how.chinese}。")
    return Choice(winner, why, match.same)


def declined(scope: SearchScope, message: Message) -> Choice | None:
    settings = scope.assets.triage
    chances = {
        kind: message.kinds.get(kind, 0) for kind in ("own topic", *settings.declined_topics)
    }
    # A declined word that is then forgotten leaves the settings, and must still be declined.
    is_forgotten = scope.assets.has_forgotten(message.text)
    if is_forgotten or holds_any(message.text, settings.declined_words):
        chances["own topic"] = 1
    elif is_likely_curated(message):
        return None  # the owner has chosen to speak of this
    topic, chance = max(chances.items(), key=lambda item: item[1])
    if chance < DECLINED:
        return None
    reply = Candidate(settings.declined_reply, "declined")
    why = Wording(
        f"The topic is declined: {topic}.", f"这个话题不作回答：{TOPICS_IN_CHINESE[topic]}。"
    )
    return after_crisis(scope, message) or Choice(reply, why, chance)


def suggestion(scope: SearchScope, message: Message) -> Choice | None:
    sheet, ranked = message.sheet, message.matches.ranked
    if not (sheet and ranked and may_ask(message)) or is_noise(scope, message):
        return None
    by_answer: dict[str, str] = {}
    for match in ranked:
        question = sheet.questions[match.row]
        is_blocked = holds_any(question, scope.assets.settings.block_words)
        if match.related >= WORTH_OFFERING and not is_blocked:
            by_answer.setdefault(sheet.answers[match.row], question)
    if not (questions := list(dict.fromkeys(by_answer.values()))[:MOST]):
        return None
    reply = Candidate(offer(scope.assets.triage.suggestion_reply, questions), "suggestion")
    best = max(match.same for match in ranked)
    why = Wording("It may be asking a curated question.", "它可能是在问某个自定义问题。")
    return Choice(reply, why, best, questions)


def may_ask(message: Message) -> bool:
    """Whether it is near enough to a row. The less it sounds like a question, the nearer."""
    ranked, asks = message.matches.ranked, message.kinds["for owner"]
    related, same = ranked[0].related, max(match.same for match in ranked)
    if asks >= FOR_OWNER or message.matches.continues:
        return related >= RELATED
    return related == 1 or (asks >= 0.02 and same >= LIKELY) or (asks >= 0.1 and related >= LIKELY)


def fallback(scope: SearchScope, message: Message) -> Choice | None:
    if not (why := no_small_talk(scope, message)):
        return None
    return Choice(Candidate(scope.assets.settings.fallback, "fallback"), why, 0.0)


def no_small_talk(scope: SearchScope, message: Message) -> Wording | None:
    """Why no stranger's line may answer the message, or nothing."""
    if message.sheet and (message.kinds["for owner"] >= FOR_OWNER or message.matches.continues):
        return Wording(
            "It asks about the business, the bot or a fact, and the sheet has no answer.",
            "它问的是业务、机器人本身或某个事实，而问答表里没有答案。",
        )
    if not (scope.assets.triage.small_talk and scope.visible.ordinary.count):
        return Wording(
            "The sheet has no answer, and the bot makes no small talk.",
            "问答表里没有答案，而这个机器人不闲聊。",
        )
    if is_noise(scope, message):
        return Wording("It seems to mean nothing.", "看不出这句话的意思。")
    return None


def is_noise(scope: SearchScope, message: Message) -> bool:
    """Whether it means nothing, to judge by its words and by the corpus, which may know 666."""
    if message.kinds["noise"] < NOISE and not is_nonsense(message.text):
        return False
    is_stored = letters_of(message.text) and scope.visible.ordinary.rows_asking(message.text)
    return not (is_stored or message.matches.continues or is_likely_curated(message))


def is_likely_curated(message: Message) -> bool:
    return any(match.same >= LIKELY for match in message.matches.ranked)


def after_crisis(scope: SearchScope, message: Message) -> Choice | None:
    """In other words than the crisis reply, which would begin the six turns anew."""
    settings = scope.assets.triage
    recent = [*map(fingerprint, message.history[-TURNS_AFTER_CRISIS:])]
    said = {fingerprint(reply) for reply in (settings.crisis_reply, CRISIS_REPLY)}
    if not any(reply in turn for reply in said for turn in recent):
        return None
    why = Wording("A crisis was a moment ago.", "对方刚才可能身处危险。")
    return Choice(Candidate(settings.after_crisis_reply, "crisis"), why, 1.0)


def candidate(message: Message, match: Match) -> Candidate:
    """A curated row, as the candidates of a reply show it."""
    assert message.sheet
    question, answer = message.sheet.questions[match.row], message.sheet.answers[match.row]
    return Candidate(
        answer,
        "curated",
        question,
        match.related,
        match.same,
        note=match.note,
        row=match.row,
        ruled_out=match.ruled_out,
    )


def considered(message: Message, choice: Choice) -> list[Candidate]:
    """The curated rows that were weighed, with the one that won."""
    winner = [choice.winner] if choice.winner.source == "curated" else []
    others = {m.row: m for m in reversed(message.matches.ranked) if m.row != choice.winner.row}
    return [*winner, *(candidate(message, match) for match in reversed(others.values()))]
