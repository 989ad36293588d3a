"""What `Bot` promises to a program that imports it."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from toy import toy_pairs

from huiying.chat import Bot
from huiying.storage.releases import open_release

QUERIES = [*(context for context, _ in toy_pairs(2406)[-12:]), "你好", "hello", "？", "爬山" * 200]
HISTORIES = [["在吗", "在"] if at % 2 else [] for at in range(len(QUERIES))]

ELSEWHERE = """
import json, sys
def offline(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(offline)
from huiying.chat import Bot
bot = Bot.load(sys.argv[1])
replies = {system: bot.reply(sys.argv[2], system=system).text for system in bot.systems}
print(json.dumps([replies, sorted({"prefect", "scrapy", "fastapi"} & set(sys.modules))]))
"""


@pytest.fixture(scope="module")
def alone(trained):
    bot = Bot.load(trained.root)
    asked = list(zip(QUERIES, HISTORIES, strict=True))
    return {system: [bot.reply(*one, system) for one in asked] for system in bot.systems}


def assert_same(replies, expected):
    assert [reply.text for reply in replies] == [reply.text for reply in expected]
    for reply, other in zip(replies, expected, strict=True):
        scores = [sorted(c.score for c in r.candidates) for r in (reply, other)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_reply_many_equals_reply(trained, alone):
    bot = Bot.load(trained.root)  # a new one, which remembers no generated reply
    for system, expected in alone.items():
        assert_same(bot.reply_many(QUERIES, HISTORIES, system), expected)
    assert bot.reply_many([]) == []


def test_threads_share_a_bot_from_its_first_reply(trained, alone):
    bot = Bot.load(trained.root)
    with ThreadPoolExecutor(8) as pool:
        running = {s: pool.map(bot.reply, QUERIES, HISTORIES, [s] * len(QUERIES)) for s in alone}
    for system, replies in running.items():
        assert_same(list(replies), alone[system])


def test_a_copied_release_answers_alone_without_prefect_or_scrapy(copied, alone, tmp_path):
    folder = shutil.copytree(open_release(copied).path, tmp_path / "别处 的" / "机器人")
    shutil.rmtree(copied.root)
    command = [sys.executable, "-c", ELSEWHERE, folder, QUERIES[0]]
    replies, imported = json.loads(subprocess.check_output(command))
    assert replies == {system: expected[0].text for system, expected in alone.items()}
    assert imported == []
