import copy

import pytest
from toy import toy_pairs

from huiying.chat import Bot
from huiying.chat.choosers.default import LOOP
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


def test_every_source_adds_candidates_and_the_best_allowed_one_wins(bot):
    for reply in with_settings(bot, fallback_share=0).reply_many(QUERIES):
        found_by = {source for c in reply.candidates for source in c.found_by}
        assert found_by == {"siamese", "lexical", "semantic", "direct"}
        assert any(c.source == "generated" for c in reply.candidates)
        best = max((c for c in reply.candidates if not c.note), key=lambda c: c.score)
        assert reply.text == best.text
        assert 0 < reply.confidence < 1


def test_a_given_reply_scores_as_it_does_as_a_candidate(bot):
    candidates = bot.reply(QUERIES[0]).candidates[:10]
    (rated,) = bot.rate(QUERIES[:1], [[c.text for c in candidates]])
    assert [c.score for c in rated] == pytest.approx([c.score for c in candidates], abs=0.3)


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
    replies = [with_settings(bot, variety=2, seed=seed).reply(query) for seed in (*range(8), 0)]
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


def test_the_fallback_is_rare_on_ordinary_chat(bot):
    unseen = [context for context, _ in toy_pairs(2600)[2400:]]
    assert sum(reply.source == "fallback" for reply in bot.reply_many(unseen)) < 20


def test_rating_is_the_same_from_its_own_answers(bot):
    queries, replies = zip(*toy_pairs(2410)[-10:], strict=True)
    anew, again = (
        [c.score for row in bot.rate(queries, [replies] * 10, answers=answers) for c in row]
        for answers in ((), bot.reply_many(queries))
    )
    assert again == pytest.approx(anew)
