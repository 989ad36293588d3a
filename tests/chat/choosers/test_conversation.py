"""`default` on a corpus whose third turns can be answered only from the first."""

import json
import random

import pytest
from toy import ENDINGS, PEOPLE, PLACES, PLANS, TIMES, build, toy_pairs

from huiying.chat import Bot
from huiying.chat.choosers.default import ASKED_BEFORE
from huiying.chat.choosers.signals import text_signals
from huiying.chat.turn import Candidate
from huiying.pipeline.evaluation.later_turns import history_draws
from huiying.pipeline.evaluation.sections.scores import history
from huiying.storage.releases import Release

SKIPPED = ["retriever.steps=1", "generator.steps=1"]


def conversations(count):
    rng = random.Random(0)
    for opening, _ in toy_pairs(count):
        plan = next(plan for plan in PLANS if plan in opening)
        asker, advisor, time, place = map(rng.choice, (PEOPLE, PEOPLE, TIMES, PLACES))
        question = f"{asker}问{advisor}{time}在{place}有何建议"
        said = "".join(map(rng.choice, (TIMES, PEOPLE, ["说"], PLANS[plan], ENDINGS)))
        yield [opening, question, said]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conversations")
    talks = [*conversations(1200), *toy_pairs(2400)[1200:]]
    (corpus := folder / "talks.jsonl").write_text("\n".join(map(json.dumps, talks)))
    overrides = [*SKIPPED, "ranker.steps=250", "split.test_percent=8"]
    return build(folder / "workspace", corpus, overrides=overrides, until="release")


@pytest.fixture(scope="module")
def bot(built):
    return Bot.of(Release.open(built["release"].path)).for_evaluation()


def test_the_reply_follows_what_came_before(bot):
    def follows(opening, question):
        (plan,) = (plan for plan in PLANS if plan in opening)
        return any(advice in bot.reply(question, [opening]).text for advice in PLANS[plan])

    unseen = [*conversations(1260)][-60:]
    assert sum(follows(*turns[:2]) for turns in unseen) > 40


def test_history_helps_later_turns_and_does_not_drag_a_new_topic_back(built, bot):
    draws = history_draws(bot, built["split"].output.file("test.parquet").path)
    assert draws["later"]["difference"][0] > 0.15
    assert draws["opening"]["difference"][0] > -0.15


@pytest.mark.parametrize(
    ("signal", "query", "earlier", "context", "reply", "value"),
    [
        ("stranger", "好累", [], "", "他也很累", 1),
        ("stranger", "好累", ["她来了"], "", "他也很累", 0),
        ("question", "去哪", [], "", "你去哪", 1),
        ("question", "好累", [], "", "你去哪", 0),
        ("borrowed", "去上海", [], "去哈尔滨了", "哈尔滨了不起", 2),
        ("borrowed", "去上海", ["哈尔滨到了"], "去哈尔滨了", "哈尔滨了不起", 0),
        ("mismatch", "我吃了", [], "你吃了吗", "吃了", 3),
        ("mismatch", "你到了？", [], "你吃了吗", "吃了", 0),
    ],
)
def test_what_a_reply_leans_on(bot, signal, query, earlier, context, reply, value):
    candidate = Candidate(reply, "retrieved", context, words=[reply])
    assert text_signals(bot.scope, bot.turn(query, earlier), [candidate])[signal] == [value]


def test_the_report_shows_the_difference():
    figure = {"value": 0.1, "low": 0.05, "high": 0.15}
    found = {"history": {"later": dict.fromkeys(["without", "with", "difference"], figure)}}
    assert history(found).rows[0]["Difference"] == "▲ +10.0% [+5.0%, +15.0%]"


def test_a_stored_question_gets_its_reply_unless_a_conversation_may_change_its_sense(bot):
    question = bot.assets.corpus.value("context", int(bot.scope.visible.rows.argmax()))
    whys = [bot.reply(question, turns).why for turns in ([], [" "], ["今天去北京爬山"])]
    assert [why is ASKED_BEFORE for why in whys] == [True, True, False]


def test_each_text_needs_a_history(bot):
    with pytest.raises(ValueError, match="one history for each"):
        bot.rate(["一", "二"], [["好"], ["好"]], histories=[["嗯"]])
