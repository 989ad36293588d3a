import json
import logging
import select
import socket
import time
from http.client import HTTPResponse

import pytest
from serving import serving

from huiying.app.server import timeouts
from huiying.chat import Bot

LIMIT = 0.5
BODY = json.dumps({"query": "周末去爬山"}).encode()
HEAD = b"POST /reply HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
WHOLE = HEAD + b"Content-Length: %d\r\n\r\n" % len(BODY) + BODY
LONG = HEAD + b"Content-Length: 100000\r\n\r\n"


@pytest.fixture(scope="module")
def server(trained):
    with serving(trained) as client:
        client.get("/health")
        yield client


@pytest.fixture
def connection(server, monkeypatch, caplog):
    monkeypatch.setattr(timeouts, "REQUEST_SECONDS", LIMIT)
    with socket.create_connection(("127.0.0.1", server.base_url.port), timeout=20) as opened:
        yield opened
    assert server.get("/health").status_code == 200
    assert not [one for one in caplog.get_records("call") if one.levelno >= logging.WARNING]


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


@pytest.mark.parametrize(
    "part",
    [b"PO", HEAD, WHOLE[:-3], HEAD + b"Transfer-Encoding: chunked\r\n\r\n5\r\n{"],
    ids=["line", "headers", "body", "chunk"],
)
@pytest.mark.parametrize("reused", [False, True])
def test_a_half_sent_request_is_refused_and_closed(connection, part, reused):
    if reused:
        connection.sendall(WHOLE)
        assert answer(connection)[0] == 200
    connection.sendall(part)
    status, body = answer(connection)
    assert (status, body["error"]["code"]) == (408, "request_timeout")
    assert connection.recv(1) == b""


@pytest.mark.parametrize("start", [HEAD + b"X-Slow: ", LONG], ids=["headers", "body"])
def test_trickling_does_not_put_off_the_deadline(connection, start):
    connection.sendall(start)
    for _ in range(100):
        if select.select([connection], [], [], LIMIT / 5)[0]:
            break
        connection.sendall(b"1")
    else:
        pytest.fail("the server still waits")
    assert connection.recv(12) == b"HTTP/1.1 408"


def test_half_a_request_behind_a_whole_one_times_out(connection):
    connection.sendall(WHOLE + HEAD)
    received = connection.makefile("rb").read()
    assert received.startswith(b"HTTP/1.1 200") and b"HTTP/1.1 408" in received


def test_a_refused_request_whose_body_never_comes_is_closed(connection):
    connection.sendall(LONG.replace(b"localhost", b"elsewhere") + b"{")
    assert answer(connection)[0] == 403
    assert connection.recv(1) == b""


def test_a_connection_that_never_speaks_is_closed(connection):
    assert connection.recv(1) == b""


def test_a_slow_reply_and_an_idle_connection_are_not_cut(connection, monkeypatch):
    reply_many = Bot.reply_many

    def slowly(*given, **named):
        time.sleep(2 * LIMIT)
        return reply_many(*given, **named)

    monkeypatch.setattr(Bot, "reply_many", slowly)
    for idle in (0, 2 * LIMIT):
        time.sleep(idle)
        connection.sendall(WHOLE)
        assert answer(connection)[0] == 200
