import pytest
from toy import build, toy_pairs, write_tsv

from huiying.chat import Bot, UserError
from huiying.chat.choosers.paper import PostRanking
from huiying.chat.turn import Candidate, Turn


@pytest.fixture(scope="module")
def bot(trained):
    return Bot.load(trained.root)


def winner(*candidates, **options):
    turn = Turn("", [], candidates=[Candidate(t, s, score=score) for t, s, score in candidates])
    return PostRanking(**options).choose(None, turn).winner.text


@pytest.mark.parametrize(
    ("generated", "score", "with_and", "with_or"),
    [
        ("我在家过年", 0.6, True, True),
        ("我在家过年", 0.5, False, True),  # a tie goes to retrieval
        ("过年啊！！ ", 0.9, False, True),  # three characters, punctuation apart
        ("过年啊", 0.1, False, False),
    ],
)
def test_post_ranking(generated, score, with_and, with_or):
    candidates = [("回老家", "retrieved", 0.5), (generated, "generated", score)]
    assert (winner(*candidates) == generated) is with_and
    assert (winner(*candidates, either=True) == generated) is with_or


def test_pre_screening_ties_go_to_the_first():
    assert (
        winner(("近", "retrieved", 0), ("远", "retrieved", 0), ("生成的回复", "generated", 0))
        == "近"
    )
    generated = [("问题的回复", "generated", 0.3), ("邻居的回复", "generated", 0.3)]
    assert winner(("近", "retrieved", 0), *generated) == "问题的回复"


def test_k_retrieved_and_one_more_generated(bot):
    query = "后天想去青岛爬山"
    reply = bot.reply(query, system="paper")
    retrieved, generated = reply.candidates[:5], reply.candidates[5:]
    assert [c.source for c in reply.candidates] == ["retrieved"] * 5 + ["generated"] * 6
    assert len({c.context for c in retrieved}) == 5
    assert {(c.context, c.text) for c in retrieved} <= set(toy_pairs(2400))
    assert [c.context for c in generated] == [query, *(c.context for c in retrieved)]
    similarities = [c.context_similarity for c in retrieved]
    assert similarities == sorted(similarities, reverse=True)
    assert f"the {reply.source} reply wins" in reply.why


def test_held_out_pairs_are_served_but_hidden_from_evaluation(bot):
    corpus = bot.assets.corpus
    held_out = corpus.rows_with("part", ["valid", "test"])
    (queries,) = corpus.values(held_out.nonzero()[0][:20], "context")
    for system in bot.systems:
        rows = [
            [c.row for r in each.reply_many(queries, system=system) for c in r.candidates if c.row]
            for each in (bot, bot.for_evaluation())
        ]
        assert held_out[rows[0]].any() == (system != "transformer")
        assert not held_out[rows[1]].any()


@pytest.mark.parametrize(
    "query", ["的了呢", "😀😀", "qwzx", "[微笑]", "？？？", "\ud83d", "长" * 5000]
)
def test_any_text_gets_a_reply(bot, query):
    assert all(bot.reply(query, system=system).text for system in bot.systems)


@pytest.mark.parametrize(("query", "message"), [(" \n", "empty"), ("长" * 100_000, "100,000")])
def test_a_bad_query_is_refused(bot, query, message):
    with pytest.raises(UserError, match=message):
        bot.reply(query)


def test_a_system_that_the_release_lacks_names_the_remedy(bot):
    with pytest.raises(UserError, match="huiying experiment"):
        bot.reply("你好", system="seq2seq")


def test_thirty_pairs_on_three_contexts(workspace, tmp_path):
    contexts = ["去哪里玩", "几点出发", "带什么东西"]
    replies = list(dict.fromkeys(reply for _, reply in toy_pairs(60)))[:30]
    pairs = [(contexts[at % 3], reply) for at, reply in enumerate(replies)]
    build(workspace.root, write_tsv(tmp_path / "few.tsv", pairs))
    bot = Bot.load(workspace.root)
    candidates = bot.reply("周末做什么", system="paper").candidates
    assert {(c.context, c.text) for c in candidates if c.source == "retrieved"} == set(pairs[:3])
    assert len(candidates) == 3 + 4
    assert all((context, bot.reply(context).text) in pairs for context in contexts)
