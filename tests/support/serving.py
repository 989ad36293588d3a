"""A real server on a free loopback port, and quick variants of a release."""

import time
from contextlib import contextmanager
from functools import partial
from threading import Thread

import httpx
import openai

from huiying.app.commands.serve import listen
from huiying.app.server.api import create_app
from huiying.app.server.run import server_for
from huiying.pipeline.releasing.release import write_release
from huiying.storage import cache
from huiying.storage.releases import open_release


@contextmanager
def serving(workspace, **options):
    """Yield a client, whose `url` and `service` are the server's."""
    app = create_app(workspace, **options)
    server = server_for(app)
    with listen("127.0.0.1", 0, False) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.url, client.service = url, app.state.service
                yield client
        finally:
            server.should_exit = True
            thread.join()


def official(server, key="unused"):
    return openai.OpenAI(
        base_url=f"{server.url}/v1",
        api_key=key,
        max_retries=0,
        http_client=openai.DefaultHttpxClient(trust_env=False),
        _strict_response_validation=True,
    )


def variant(workspace, name, **chat):
    """The live release under another name, with other `chat` settings. It is not made live."""
    live = open_release(workspace)
    about = live.description
    about.chat.update(chat)
    return cache.build(workspace.releases / name, partial(write_release, live.files, about)).path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


def said(text, **fields):
    return {"model": "default", "messages": [{"role": "user", "content": text}], **fields}


def overhear(monkeypatch):
    """A list that receives (texts, histories) for each batch that any bot is asked."""
    from huiying.chat import Bot

    batches, original = [], Bot.reply_many

    def reply_many(self, texts, histories=None, system=None):
        batches.append((list(texts), [list(history) for history in histories or ()]))
        return original(self, texts, histories, system)

    monkeypatch.setattr(Bot, "reply_many", reply_many)
    return batches
