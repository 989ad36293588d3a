"""A whole bot that answers in int8, against the same release in fp32."""

import numpy as np
import pytest
from toy import toy_pairs

from huiying.chat import Bot
from huiying.models import int8
from huiying.models.device import has_vnni

pytestmark = pytest.mark.skipif(not has_vnni(), reason="no int8 on this CPU")

QUERIES = [context for context, _ in toy_pairs(2440)[-40:]]  # none of them is stored


def loaded(workspace, in_int8):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUIYING_DEVICE", "cpu")
        if in_int8:
            patch.setattr(int8, "MIN_WIDTH", 0)  # the toy networks are too narrow to gain by it
        bot = Bot.load(workspace.root)
        assert bot.assets.ranker.int8 == bot.assets.generator().int8 == in_int8
        bot.reply(QUERIES[0])  # which loads the rest
    return bot


@pytest.mark.parametrize("system", ["default", "paper"])
def test_a_reply_does_not_depend_on_its_batch(trained, system):
    together = loaded(trained, in_int8=True).reply_many(QUERIES, system=system)
    bot = loaded(trained, in_int8=True)  # one that remembers nothing of the batch
    for query, expected in zip(QUERIES, together, strict=True):
        reply = bot.reply(query, system=system)
        assert reply.text == expected.text
        assert [c.text for c in reply.candidates] == [c.text for c in expected.candidates]


def test_the_replies_and_their_scores_are_near_those_in_fp32(trained):
    bots = [loaded(trained, in_int8) for in_int8 in (True, False)]
    rounded, exact = ([r.text for r in bot.reply_many(QUERIES, system="paper")] for bot in bots)
    assert np.mean(np.array(rounded) == exact) >= 0.9
    given = [[reply, "山顶风很大", "少加一些糖"] for reply in exact]
    rounded, exact = (
        np.array([[c.signals["fit"] for c in row] for row in bot.rate(QUERIES, given)])
        for bot in bots
    )
    assert 0 < abs(rounded - exact).max() < 0.03
