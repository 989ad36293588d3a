"""Batching, the queue, and changes of release under load."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle
from threading import Event

import pytest
from serving import overhear, serving, variant, wait_until
from toy import toy_pairs

from huiying.app.server.live import Live
from huiying.chat import Bot
from huiying.storage.files import write_json
from huiying.storage.forgotten import Forgotten
from huiying.storage.releases import Pointer, live_id, report_path, set_live

QUERIES = [context for context, _ in toy_pairs(2410)[-20:]]  # half of them are not stored


def ask(server, query, system=None):
    return server.post("/reply", json={"query": query, "system": system})


def health(server):
    return server.get("/health").json()


@contextmanager
def held(server, pool, monkeypatch):
    """Keep the bot busy with one request, so that later ones have to wait."""
    bot, busy, go = server.service.live.bot, Event(), Event()

    def reply_many(*arguments):
        busy.set()
        go.wait()
        return Bot.reply_many(bot, *arguments)

    monkeypatch.setattr(bot, "reply_many", reply_many)
    pool.submit(ask, server, "在吗")
    assert busy.wait(60)
    try:
        yield
    finally:
        go.set()


def test_waiting_requests_are_batched_and_a_full_queue_refuses(trained, monkeypatch):
    asked = list(zip(QUERIES[:8], cycle(["default", "paper"])))
    with serving(trained, queue=8) as server, ThreadPoolExecutor(9) as pool:
        batches = overhear(monkeypatch)
        with held(server, pool, monkeypatch):
            waiting = [pool.submit(ask, server, *question) for question in asked]
            wait_until(lambda: "huiying_waiting 8.0" in server.get("/metrics").text)
            refused = ask(server, "还有位置吗")
        answers = [future.result().json() for future in waiting]
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "queue_full")
    assert refused.headers["retry-after"] == "1"
    assert [len(texts) for texts, _ in batches] == [1, 4, 4]
    assert [(answer["query"], answer["system"]) for answer in answers] == asked


def test_a_failure_spares_its_batch_and_logs_no_message(trained, monkeypatch, caplog):
    original = Bot.turn

    def turn(self, text, history):
        if text == "我的秘密":
            raise KeyError(text)
        return original(self, text, history)

    monkeypatch.setattr(Bot, "turn", turn)
    with serving(trained) as server, ThreadPoolExecutor(3) as pool:
        with held(server, pool, monkeypatch):
            waiting = [pool.submit(ask, server, query) for query in ("我的秘密", "你好")]
            wait_until(lambda: "huiying_waiting 2.0" in server.get("/metrics").text)
        assert [future.result().status_code for future in waiting] == [500, 200]
    assert "KeyError" in caplog.text
    assert "我的秘密" not in caplog.text


def test_promotion_rollback_and_removal_fail_no_request(copied):
    first, stop, responses = live_id(copied), Event(), []
    variant(copied, "second", block_words=["到"])  # every stored reply holds it
    bots = {name: Bot.load(copied.root, name) for name in (first, "second")}
    alone = {name: {q: bot.reply(q).text for q in QUERIES} for name, bot in bots.items()}
    assert alone[first] != alone["second"]

    def client(start):
        for query in cycle(QUERIES[start::4]):
            if stop.is_set():
                return
            responses.append(ask(server, query))

    with serving(copied) as server, ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client, start) for start in range(4)]
        try:
            for release in (first, "second", first):
                set_live(copied, release)
                if release == first and health(server)["release"] == "second":
                    shutil.rmtree(copied.releases / "second")  # as `forget` does
                wait_until(lambda r=release: responses and r in responses[-1].text)
        finally:
            stop.set()
    for future in clients:
        future.result()
    assert {response.status_code for response in responses} == {200}
    for answer in (response.json() for response in responses):
        assert answer["reply"] == alone[answer["release"]][answer["query"]]


def test_every_system_outlives_the_release_folder(copied):
    with serving(copied) as server:
        shutil.rmtree(copied.releases)
        for model in server.get("/v1/models").json()["data"]:
            for query in (QUERIES[0], QUERIES[-1], "hello", "？"):
                assert ask(server, query, model["id"]).status_code == 200


def test_once_everything_is_forgotten_nothing_is_said_until_a_new_release(copied):
    variant(copied, "rebuilt")
    with serving(copied) as server:
        Forgotten().with_phrase(QUERIES[0]).write(copied)
        Pointer(None).write(copied)
        wait_until(lambda: server.get("/health").status_code == 503)
        assert ask(server, QUERIES[0]).status_code == 503
        set_live(copied, "rebuilt")
        wait_until(lambda: server.get("/health").is_success)
        assert ask(server, QUERIES[0]).json()["release"] == "rebuilt"


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)


def test_forgotten_text_is_not_served_when_its_replacement_fails_to_load(copied):
    flip_a_byte(variant(copied, "flipped") / "generator/model.safetensors")
    variant(copied, "sound", block_words=["到"])
    forgotten, live = Forgotten().with_phrase(QUERIES[0]), Live(copied)

    def withheld_after(release):
        set_live(copied, release)
        live.refresh()
        return live.withheld

    replace(forgotten, pending=True).write(copied)
    assert not withheld_after(live_id(copied))
    assert withheld_after("flipped")
    forgotten.write(copied)
    assert withheld_after("flipped")
    assert not withheld_after("sound")
    assert not withheld_after("flipped")  # the release in memory obeys it now


def test_a_new_block_list_holds_without_a_new_release(copied):
    live = Live(copied)
    assert "到" in live.bot.reply(QUERIES[0]).text
    write_json(copied.block_list, ["到"])  # as a run does, even if the gate then rejects it
    live.refresh()
    assert "到" not in live.bot.reply(QUERIES[0]).text


def test_memory_is_returned_once_the_old_release_is_gone(copied, monkeypatch):
    variant(copied, "second", block_words=["到"])
    returned = Event()
    monkeypatch.setattr("huiying.app.server.live.return_memory", returned.set)
    with serving(copied) as server:
        ask(server, QUERIES[0])
        set_live(copied, "second")
        assert returned.wait(60)


def test_a_damaged_release_leaves_the_old_one_serving(copied, caplog):
    first = live_id(copied)
    flip_a_byte(variant(copied, "flipped") / "generator/model.safetensors")
    (variant(copied, "partial") / "pairs.parquet").unlink()
    variant(copied, "unloadable", k=0)
    variant(copied, "sound")
    with serving(copied) as server:
        for name in ("flipped", "partial", "unloadable", "absent", None):
            set_live(copied, name) if name else (copied.root / "live.json").write_text("{")
            wait_until(lambda: health(server)["status"] == "stale")
            assert ask(server, "你好").json()["release"] == first
            Pointer(first).write(copied)
            wait_until(lambda: health(server)["status"] == "ok")
        set_live(copied, "sound")
        wait_until(lambda: health(server)["release"] == "sound")
    assert "flipped is damaged" in caplog.text


@pytest.mark.parametrize("log_messages", [False, True])
def test_messages_are_logged_only_on_request(trained, capfd, caplog, log_messages):
    with serving(trained, log_messages=log_messages) as server:
        assert ask(server, "我的秘密").is_success
    out, err = capfd.readouterr()
    assert ("我的秘密" in out + err + caplog.text) == log_messages
    assert all(f'"{name}"' in out for name in ("time", "source", "confidence")) == log_messages


def test_the_report_is_the_served_releases_and_cannot_run_scripts(copied):
    report = report_path(copied, live_id(copied))
    report.write_text("<h1>报告</h1>", "utf-8")
    with serving(copied) as server:
        response = server.get("/report")
        report.unlink()
        assert server.get("/report").status_code == 404
        assert not health(server)["report"]
    assert response.text == "<h1>报告</h1>"
    assert response.headers["content-security-policy"].startswith("sandbox;")
