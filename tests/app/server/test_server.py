import json
import re

import openai
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.checks import not_a_server_error
from serving import official, overhear, said, serving
from toy import toy_pairs

from huiying.app.server.errors import MAX_TEXT
from huiying.chat import Bot

CHAT = "/v1/chat/completions"
QUERY = toy_pairs(1)[0][0]
KEY = "a-key-for-tests"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server(trained):
    with serving(trained) as client:
        yield client


@pytest.fixture(scope="module")
def locked(trained):
    with serving(trained, key=KEY) as client:
        yield client


@pytest.fixture(scope="module")
def bot(trained):
    return Bot.load(trained.root)


def refusal(response, status):
    assert response.status_code == status
    assert set(response.json()["error"]) == {"message", "type", "param", "code"}
    return response.json()["error"]["message"]


def test_every_system_is_a_model_that_answers_as_the_bot_does(server, bot):
    client = official(server)
    assert [model.id for model in client.models.list()] == bot.systems
    for system in bot.systems:
        completion = client.chat.completions.create(**said(QUERY, model=system))
        assert completion.choices[0].message.content == bot.reply(QUERY, system=system).text
        assert (completion.model, completion.system_fingerprint) == (system, bot.release)
        assert client.models.retrieve(system).id == system


def test_the_official_client_streams(server, bot):
    request = said(QUERY, stream_options={"include_usage": True})
    with official(server).chat.completions.stream(**request) as stream:
        completion = stream.get_final_completion()
    assert completion.choices[0].message.content == bot.reply(QUERY).text
    assert completion.choices[0].finish_reason == "stop"
    assert completion.system_fingerprint == bot.release
    assert completion.usage.prompt_tokens == len(QUERY)
    *events, end = server.post(CHAT, json=request | {"stream": True}).text.split("data: ")[1:]
    assert [json.loads(event)["usage"] is None for event in events] == [True] * 3 + [False]
    assert end == "[DONE]\n\n"


@pytest.mark.parametrize("stream", [False, True])
def test_history_and_parts_reach_the_bot_but_system_messages_do_not(server, monkeypatch, stream):
    batches = overhear(monkeypatch)
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    parts = [{"type": "text", "text": "周末"}, picture, {"type": "text", "text": "去爬山"}]
    messages = [
        {"role": "system", "content": "You are helpful."},
        {"role": "user", "content": "在吗"},
        {"role": "assistant", "content": [{"type": "text", "text": "在"}]},
        {"role": "assistant", "content": None},
        {"role": "user", "content": parts},
        {"role": "developer", "content": "Be brief."},
    ]
    result = official(server).chat.completions.create(
        model="default", messages=messages, stream=stream, temperature=0.7, max_tokens=99, n=1
    )
    assert list(result)
    assert batches == [(["周末\n去爬山"], [["在吗", "在"]])]


@pytest.mark.parametrize("system", ["default", "paper"])
def test_reply_gives_all_that_the_bot_knows(server, bot, system):
    answer = server.post("/reply", json={"query": QUERY, "history": ["在吗"], "system": system})
    served, alone = answer.json(), bot.reply(QUERY, ["在吗"], system).as_json()
    # A vector that was computed in another batch may differ in its last digits.
    for one, other in zip(served.pop("candidates"), alone.pop("candidates"), strict=True):
        assert one.pop("signals") == pytest.approx(other.pop("signals"), abs=1e-3)
        assert one.pop("found_by") == other.pop("found_by")
        assert one == pytest.approx(other, abs=1e-3)
    assert served == alone
    assert answer.json()["candidates"]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (CHAT, b'{"model": ', 400, "not JSON"),
        (CHAT, '{"model": "你好"}'.encode("gbk"), 400, "UTF-8"),
        (CHAT, b"[" * 100_000, 400, "JSON"),
        (CHAT, b"", 400, "JSON object"),
        (CHAT, said("你好", model="gpt-4"), 404, "default, paper"),
        (CHAT, said("你好", model="\ud83d"), 404, "no model"),
        (CHAT, said(" \n"), 400, "no text"),
        (CHAT, said([{"type": "image_url"}]), 400, "no text"),
        (CHAT, said(7), 400, "messages.0.content"),
        (CHAT, {"messages": []}, 400, "messages"),
        (CHAT, {"messages": [{"role": "system", "content": "你好"}]}, 400, "missing"),
        (CHAT, said("好" * 5001), 400, "5,000"),
        (CHAT, said("你好", n=2), 400, "n:"),
        (CHAT, said("a" * MAX_TEXT), 413, "4 MiB"),
        ("/reply", {"query": ""}, 400, "empty"),
        ("/reply", {"query": "你好", "sytem": "paper"}, 400, "sytem"),
        ("/reply", {"query": "你好", "system": "seq2seq"}, 404, "no system"),
        ("/v1/embeddings", {}, 404, "/docs"),
        ("/health", {}, 405, "/docs"),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else None,
)
def test_bad_input_is_refused_in_openais_shape(server, path, body, status, cause):
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert cause in refusal(server.post(path, content=content, headers=JSON), status)


def test_an_oversized_body_needs_no_declared_length_to_be_refused(server):
    refusal(server.post(CHAT, content=iter([b" " * MAX_TEXT, b"{}"]), headers=JSON), 413)


def test_a_forgotten_content_type_is_named(server):
    assert "Content-Type" in refusal(server.post(CHAT, content=json.dumps(said("你好"))), 400)


def test_half_an_emoji_is_answered(server):
    body = json.dumps({"query": "爬山\ud83d", "history": ["\ud83d", "\ud83d"]})
    assert server.post("/reply", content=body, headers=JSON).json()["query"] == "爬山?"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "host.docker.internal:8000"}, 200),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "example.com:8000", "Origin": "http://example.com:8000"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
    ],
)
def test_without_a_key_foreign_pages_are_refused(server, headers, status):
    assert server.post(CHAT, json=said("你好"), headers=headers).status_code == status
    assert server.get("/v1/models", headers=headers).status_code == status


def test_a_key_guards_all_but_the_page_and_the_health_check(locked):
    assert official(locked, KEY).chat.completions.create(**said(QUERY)).choices
    with pytest.raises(openai.AuthenticationError):
        official(locked, "wrong").models.list()
    for path in ("/reply", CHAT, "/v1/models", "/metrics", "/report", "/static/%2e%2e/api.py"):
        assert locked.get(path).status_code == (404 if "static" in path else 401)
    for path in ("/", "/static/page.js", "/health", "/docs", "/openapi.json"):
        assert locked.get(path).status_code == 200
    assert locked.get("/report", auth=("", KEY)).status_code != 401
    refusal(locked.get("/report", auth=("", "wrong")), 401)
    refusal(locked.get("/v1/models", auth=("", KEY)), 401)


def test_with_the_key_a_front_end_in_a_browser_works_from_any_origin(locked):
    page = {"Origin": "https://example.com", "Host": "bot.example.com"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-a"}
    assert locked.options(CHAT, headers=page | asking).status_code == 200
    response = locked.post(
        CHAT, json=said("你好"), headers=page | {"Authorization": f"Bearer {KEY}"}
    )
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, "*")


def test_metrics_count_requests_by_route(server, bot):
    def value(name, **labels):
        families = text_string_to_metric_families(server.get("/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == name]
        return sum(s.value for s in samples if labels.items() <= s.labels.items())

    before = value("huiying_requests_total", route=CHAT, status="200")
    replies = value("huiying_replies_total", system="paper")
    server.post(CHAT, json=said(QUERY, model="paper"))
    server.get("/v1/models/private-words")
    server.get("/private-words")
    assert value("huiying_requests_total", route=CHAT, status="200") == before + 1
    assert value("huiying_replies_total", system="paper") == replies + 1
    assert value("huiying_release_info", release=bot.release) == 1
    assert "private-words" not in server.get("/metrics").text


def test_the_openapi_page_needs_no_other_host(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.get("/docs").text)
    assert links
    assert all(link.startswith("/swagger/") and server.get(link).is_success for link in links)


@pytest.mark.parametrize("path", [CHAT, "/reply"])
def test_schemathesis_finds_no_server_error(server, path):
    schema = schemathesis.openapi.from_dict(server.get("/openapi.json").json())
    (operation,) = schema[path].values()
    for mode in schemathesis.GenerationMode:

        @settings(max_examples=25, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(mode))
        def check(case):
            case.call_and_validate(base_url=server.url, checks=[not_a_server_error])

        check()
