"""The system `llm`, against a stand-in server."""

import asyncio
import copy
import json
import logging
import re
from base64 import b64encode
from pathlib import Path
from threading import Barrier

import pytest
from llm_site import WRITTEN, completion, llm_site
from serving import variant
from toy import toy_pairs

from huiying.chat import Bot, Candidate, UserError
from huiying.chat.llm import client
from huiying.chat.llm.prompt import examples
from huiying.settings import load_settings
from huiying.storage.forgotten import Forgotten
from huiying.storage.releases import open_release

QUERIES = [context for context, _ in toy_pairs(2412)[-12:]]
CHAT = QUERIES[0]
KEY = "sk-0123456789abcdef"


@pytest.fixture(scope="module")
def own(trained):
    return Bot.of(open_release(trained))


@pytest.fixture
def site(monkeypatch):
    with llm_site() as site:
        monkeypatch.setenv("HUIYING_LLM_URL", site.url)
        yield site


@pytest.fixture
def bot(own, site, monkeypatch):
    """Makes a bot with these `llm` settings and blocked words."""

    def make(block_words=(), **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"HUIYING_LLM_{name.upper()}", str(value))
        assets = copy.copy(own.assets)
        chat = {"system": "llm", "block_words": list(block_words)}
        assets.settings = assets.settings.model_copy(update=chat)
        return Bot(assets).with_llm()

    return make


def assert_default_answers(own, reply, cause):
    expected = own.reply(reply.query)
    assert (reply.text, reply.source, reply.system) == (expected.text, expected.source, "llm")
    assert cause in reply.why and reply.why.endswith(expected.why)
    assert reply.why.chinese.endswith(expected.why.chinese)
    assert "llm" not in {candidate.source for candidate in reply.candidates}


def test_it_is_off_until_an_address_is_set(own):
    bot = own.with_llm()
    assert "llm" not in bot.systems
    with pytest.raises(UserError, match=r"llm\.url"):
        bot.reply(CHAT, system="llm")


def test_an_address_adds_the_system_and_leaves_the_usual_one(trained, site):
    bot = Bot.load(trained.root)
    assert bot.systems[-1] == "llm"
    assert bot.reply(CHAT).system == "default" and not site.requests
    reply = bot.reply(CHAT, system="llm")
    assert (reply.text, reply.source, reply.system) == (WRITTEN, "llm", "llm")
    assert json.loads(json.dumps(reply.as_json()))["confidence"] is None


def test_a_copied_release_asks_nobody(copied, caplog):
    bot = Bot.load(variant(copied, "0" * 16, system="llm"))
    assert bot.reply(CHAT).system == "default"
    assert "llm.url is not set" in caplog.text


def test_it_is_given_the_persona_the_nearest_pairs_and_the_conversation(bot, site):
    Path("huiying.toml").write_text('[llm]\npersona = "你是小回。"\nmodel = "tiny"', "utf-8")
    stored = toy_pairs(2400)
    bot(examples=3, api_key=KEY).reply(stored[0][0], ["欢迎", "在吗", "在"])
    (request,) = site.requests
    system, *turns = request.body.pop("messages")
    assert request.path == "/v1/chat/completions"
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert request.body == {"model": "tiny", "max_tokens": 1024}
    said = [(turn["role"], turn["content"]) for turn in turns]
    assert said == [("user", "在吗"), ("assistant", "在"), ("user", stored[0][0])]
    assert system["role"] == "system" and system["content"].startswith("你是小回。")
    shown = re.findall("甲：(.*)\n乙：(.*)", system["content"])
    assert len(shown) == 3 and shown[0] == stored[0] and set(shown) <= set(stored)


def test_a_long_conversation_loses_its_oldest_exchanges(bot, site):
    bot().reply(CHAT, ["长" * 3000, "嗯", "在吗", "在"])
    assert [turn["content"] for turn in site.requests[0].body["messages"][1:]] == [
        "在吗",
        "在",
        CHAT,
    ]


def test_no_example_is_blocked_hidden_or_unsafe(bot):
    made = bot(block_words=["表哥"])
    rows = made.scope.visible.rows.copy()
    rows[1] = False
    pairs = [
        Candidate("好啊", "retrieved", "表哥去爬山", row=0),
        Candidate("好啊", "retrieved", "去爬山", row=1),
        Candidate("你去死吧", "retrieved", "去爬山", row=2),
        Candidate("好啊", "retrieved", "打13812345678找我", row=3),
        Candidate("好啊", "generated", "去爬山"),
        Candidate("好啊", "retrieved", "去爬山", row=4),
    ]
    assert [pair.row for pair in examples(made.hiding(~rows).scope, pairs)] == [4]


def test_triage_comes_first(bot, site):
    replies = bot().reply_many(["我不想活了", CHAT, "asdfghjkl"])
    assert [reply.source for reply in replies] == ["crisis", "llm", "fallback"]
    assert [request.body["messages"][-1]["content"] for request in site.requests] == [CHAT]


def test_a_bot_that_is_measured_never_asks(bot, trained, site):
    made = bot()
    assert made.for_evaluation().reply(CHAT).system == "default"
    assert "llm" not in made.for_evaluation().systems + Bot.of(open_release(trained)).systems
    made.rate([CHAT], [["好啊"]])
    assert not site.requests


@pytest.mark.parametrize(
    "content",
    [
        f"<think>\n对方想出去玩\n</think>\n\n{WRITTEN}",
        f"对方想出去玩</think>{WRITTEN}",
        f"<Thinking>一</Thinking><think>二</think>{WRITTEN}<think>三",
        f"\x1b\x00{WRITTEN}\ud83d",
        [{"type": "thinking", "thinking": "对方想出去玩"}, {"type": "text", "text": WRITTEN}],
    ],
    ids=["tags", "closing tag only", "several", "controls", "parts"],
)
def test_only_the_words_for_the_user_are_said(bot, site, content):
    site.answer = completion(content)
    assert bot().reply(CHAT).text == WRITTEN


@pytest.mark.parametrize(
    "text",
    [
        "去吃榴莲吧",
        "去吃榴蓮吧",
        "去吃榴\u200b莲吧",
        "去吃**榴**莲吧",
        "你这个傻逼",
        "你去死吧",
        "打13812345678找我",
        "详见 https://example.com/a",
        f"我的钥匙是{KEY}",
        "……",
    ],
)
def test_a_reply_that_may_not_be_said_is_dropped(own, bot, site, text):
    site.answer = text
    assert_default_answers(own, bot(["榴莲"], api_key=KEY).reply(CHAT), "may not be said")


def test_text_that_is_forgotten_while_the_model_writes_is_not_said(copied, site):
    def answer(body):
        Forgotten.read(copied).with_phrase("紫色的大象会跳舞").write(copied)
        return "听说紫色的大象会跳舞呢"

    site.answer = answer
    assert "may not be said" in Bot.load(copied.root).reply(CHAT, system="llm").why


@pytest.mark.parametrize(
    ("status", "answer", "cause"),
    [
        (401, {"error": f"Incorrect API key: {KEY}"}, "status 401"),
        (307, WRITTEN, "status 307"),
        (200, b"<html>", "no chat completion"),
        (200, {"choices": []}, "no chat completion"),
        (200, completion(7), "no chat completion"),
        (200, completion(None), "empty"),
        (200, "<think>想不完", "empty"),
        (200, completion("对方想", "length"), "cut off"),
        (200, "今天天气真好。" * 100, "too long"),
        (200, b" " * 2_000_000, "too long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_any_failure_lets_default_answer(own, bot, site, caplog, status, answer, cause):
    caplog.set_level(logging.DEBUG)
    site.status, site.answer = status, answer
    reply = bot(api_key=KEY).reply(CHAT)
    assert_default_answers(own, reply, cause)
    assert len(site.requests) == 1
    assert KEY not in json.dumps(reply.as_json()) + caplog.text


def test_a_server_that_has_stopped_lets_default_answer(own, bot, site):
    site.shutdown()
    site.socket.shutdown(2)
    assert_default_answers(own, bot().reply(CHAT), "could not be reached")


def test_a_batch_waits_for_one_timeout_though_bytes_keep_coming(own, bot, site):
    site.awake.clear()
    replies = bot(timeout=0.3, parallel=2).reply_many(QUERIES)
    assert len(site.requests) <= 2
    for at, reply in enumerate(replies):
        assert_default_answers(own, reply, "llm.timeout" if at < 2 else "stopped answering")


def test_a_batch_is_asked_several_at_once_and_keeps_its_order(bot, site):
    together = Barrier(4, timeout=30)

    def answer(body):
        together.wait()
        return f"祝你{body['messages'][-1]['content']}开心"

    site.answer = answer
    replies = bot(parallel=4).reply_many(QUERIES)
    assert [reply.text for reply in replies] == [f"祝你{query}开心" for query in QUERIES]


def test_requests_past_the_limit_do_not_wait(bot, monkeypatch):
    monkeypatch.setattr(client, "MAX_WAITING", 1)
    made = bot()

    async def ask():
        replies = await asyncio.gather(*(draft.finish() for draft in made.drafts(QUERIES[:2])))
        return *replies, made.reply(CHAT)  # which must work inside a running loop too

    first, second, later = asyncio.run(ask())
    assert first.source == later.source == "llm" and "Too many" in second.why


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
def test_the_address_may_be_written_in_several_ways(bot, site, path):
    bot(url=site.url.removesuffix("/v1") + path).reply(CHAT)
    assert site.requests[0].path == "/v1/chat/completions"


def test_a_password_in_the_address_is_sent_and_never_shown(bot, site, caplog):
    caplog.set_level(logging.DEBUG)
    reply = bot(url=site.url.replace("//", "//me:open%2Fsesame@")).reply(CHAT)
    login = b64encode(b"me:open/sesame").decode()
    assert site.requests[0].headers["Authorization"] == f"Basic {login}"
    assert site.url in caplog.text
    settings = load_settings()
    assert "sesame" not in f"{caplog.text}{reply}{settings}{settings.model_dump_json()}"


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "me:sesame@127.0.0.1/v1"},
        {"url": "http://me:12/sesame@127.0.0.1/v1"},
        {"url": "http://me:sesame/@127.0.0.1/v1"},
        {"url": "http://127.0.0.1/v1?key=sesame"},
        {"url": "http://me:sesame@127.0.0.1/v1", "api_key": "sesame"},
        {"api_key": "sesame钥匙"},
        {"key": "sesame"},
    ],
)
def test_a_mistake_is_refused_without_showing_the_secret(bot, settings):
    with pytest.raises(UserError, match=r"llm\.url|HUIYING_LLM_API_KEY") as refusal:
        bot(**settings)
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize("choice", ["llm.url=http://me:sesame@127.0.0.1", "LLM.api_key sesame"])
def test_a_run_cannot_be_given_an_address_to_save(choice):
    with pytest.raises(UserError, match=r"huiying\.toml") as refusal:
        load_settings([choice])
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_no_proxy_is_used_for_loopback(bot, site, monkeypatch, host):
    with llm_site() as proxy:
        for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        assert bot(url=site.url.replace("127.0.0.1", host)).reply(CHAT).source == "llm"
        assert site.requests and not proxy.requests


def test_which_hosts_are_this_machine():
    assert all(map(client.is_this_machine, ["127.1.2.3", "::1", "::ffff:127.0.0.1", "0.0.0.0"]))
    assert not any(map(client.is_this_machine, ["192.0.2.1", "localhost.test", "notlocalhost"]))
