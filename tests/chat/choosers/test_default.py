import copy

import pytest
from toy import toy_pairs

from huiying.chat import Bot
from huiying.chat.choosers.default import LOOP, Shortlist
from huiying.text.terms import is_echo

QUERIES = ["后天想去青岛爬山", "打算到成都吃火锅", "一起看电影吗", "我要去游泳了"]


@pytest.fixture(scope="module")
def bot(trained):
    return Bot.load(trained.root)


def with_settings(bot, **changes):
    assets = copy.copy(bot.assets)
    assets.settings = assets.settings.model_copy(update=changes)
    return Bot(assets)


def test_a_stored_question_gets_its_stored_reply(bot):
    for context, response in toy_pairs(10):
        assert bot.reply(context).text == bot.reply(f"@阿青 {context}！").text == response


def test_the_best_allowed_candidate_of_the_shortlist_wins(bot):
    replies = with_settings(bot, neutral_share=0).reply_many(QUERIES)
    found_by = {search for reply in replies for c in reply.candidates for search in c.found_by}
    assert found_by == {"lexical", "semantic", "direct"}
    for reply in replies:
        assert sum(not c.ruled_out for c in reply.candidates) == Shortlist().size
        best = max((c for c in reply.candidates if not c.note), key=lambda c: c.score)
        assert reply.text == best.text
        assert 0 < reply.confidence < 1


def test_it_runs_neither_the_generator_nor_the_retriever(trained):
    bot = Bot.load(trained.root)
    bot.reply_many(QUERIES)
    assert {"ranker", "generator", "retriever"} & bot.assets.loaded.keys() == {"ranker"}


def test_a_given_reply_has_the_signals_of_a_candidate_but_for_a_stored_context(bot):
    candidates = bot.reply(QUERIES[0]).candidates
    (rated,) = bot.rate(QUERIES[:1], [[c.text for c in candidates]])
    none = dict.fromkeys(["closeness", "meaning", "borrowed", "mismatch"], 0)
    assert [c.signals for c in rated] == [pytest.approx(c.signals | none) for c in candidates]
    assert bot.rate(QUERIES[:1], [[]]) == [[]]


def test_it_does_not_parrot(bot):
    for _, response in toy_pairs(10):
        assert not is_echo(response, bot.reply(response).text)


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("我也是我也是", True),
        ("好吃好吃好吃", True),
        ("哈" * 12, True),
        ("哈哈哈哈哈哈好", False),
        ("好的好的", False),
    ],
)
def test_what_counts_as_a_loop(text, loops):
    assert bool(LOOP.search(text)) is loops


def test_it_does_not_repeat_itself(bot):
    question, history = toy_pairs(1)[0][0], []
    for _ in range(5):
        history += [question, bot.reply(question, history).text]
    assert len(set(history[1::2])) == 5


def test_only_the_latest_turns_count(bot):
    question, answer = toy_pairs(1)[0]
    assert bot.reply(question, [answer, *["嗯"] * 100_000]).text == answer


def test_variety_is_seeded_and_stays_near_the_best(bot):
    query = toy_pairs(1)[0][0][2:]
    replies = [
        with_settings(bot, variety=2, neutral_share=0, seed=seed).reply(query)
        for seed in (*range(8), 0)
    ]
    assert replies[0].text == replies[-1].text
    assert len({reply.text for reply in replies}) > 1
    scores = {c.text: c.score for c in reversed(replies[0].candidates) if not c.note}
    assert all(scores[reply.text] >= max(scores.values()) - 2 for reply in replies)


def test_no_system_offers_a_blocked_word(bot):
    def offered(bot):
        answers = [r for system in bot.systems for r in bot.reply_many(QUERIES, system=system)]
        return {c.source for reply in answers for c in reply.candidates if "到" in c.text}

    assert offered(bot) == {"retrieved", "generated"}
    blocking = with_settings(bot, block_words=["到"], fallback="换个话题吧")
    assert offered(blocking) == set()
    reply = blocking.reply(QUERIES[0])
    assert (reply.text, reply.source) == ("换个话题吧", "fallback")


def test_a_block_word_holds_in_either_script(bot):
    def offered(bot):
        return any("风" in candidate.text for candidate in bot.reply(QUERIES[0]).candidates)

    assert offered(bot) and not offered(with_settings(bot, block_words=["風"]))


def test_a_neutral_line_is_rare_on_ordinary_chat(bot):
    unseen = [context for context, _ in toy_pairs(2600)[2400:]]
    assert sum(reply.source == "neutral" for reply in bot.reply_many(unseen)) < 30


@pytest.fixture
def unsure(bot, monkeypatch):
    monkeypatch.setattr(type(bot.assets.calibration), "threshold", lambda *_: 1)
    return bot


def test_neutral_lines_vary_and_suit_the_message(unsure):
    settings, history = unsure.assets.settings, []
    for _ in range(2 * len(settings.neutral_replies)):
        reply = unsure.reply(QUERIES[0], history)
        assert reply.source == "neutral" and reply.text not in history[-4:]
        history += [QUERIES[0], reply.text]
    assert set(history[1::2]) == set(settings.neutral_replies)
    assert unsure.reply("一起看电影吗").text in settings.neutral_answers


def test_no_neutral_line_replaces_a_stored_questions_reply_or_a_bare_bots(unsure):
    assert unsure.reply(toy_pairs(1)[0][0]).source == "retrieved"
    assert unsure.for_evaluation().reply(QUERIES[0]).source == "retrieved"


def test_a_blocked_neutral_line_is_not_said(unsure):
    def said(*lines):
        return with_settings(unsure, neutral_replies=lines, block_words=["嗯"]).reply(QUERIES[0])

    assert said("嗯嗯", "嗯哼", "是吗").text == "是吗"
    assert said("嗯嗯").source == "fallback"


def test_a_corpus_without_conversations_is_not_swayed_by_one(bot):
    history = ["我在昆明游泳", "水温怎么样"]
    alone, after = (
        bot.for_evaluation().reply_many(QUERIES, [turns] * 4) for turns in ([], history)
    )
    assert [reply.text for reply in alone] == [reply.text for reply in after]
