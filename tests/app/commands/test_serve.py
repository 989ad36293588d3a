import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from huiying.app.commands.serve import serve
from huiying.settings import load_settings
from huiying.storage.errors import UserError


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0"])
@pytest.mark.parametrize("key", ["", "  "])
def test_an_open_address_needs_a_key(workspace, monkeypatch, host, key):
    monkeypatch.setenv("HUIYING_API_KEY", key)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(UserError, match="needs an API key"):
        serve(host, 0, workspace=workspace.root)


def test_the_key_is_not_taken_for_a_misspelt_setting(monkeypatch):
    plain = load_settings()
    monkeypatch.setenv("HUIYING_API_KEY", "a-key")
    assert load_settings() == plain


def test_mistakes_are_named(workspace, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="--port"):
        serve(port=taken.getsockname()[1], workspace=workspace.root)
    with pytest.raises(UserError, match="no live release"):
        serve(port=0, workspace=workspace.root)
    monkeypatch.setenv("HUIYING_API_KEY", "密钥")
    with pytest.raises(UserError, match="ASCII"):
        serve(port=0, workspace=workspace.root)


def test_the_command_serves_on_loopback_with_its_key_and_stops_quietly(trained, monkeypatch):
    monkeypatch.setenv("HUIYING_API_KEY", "a-key\n")
    huiying = Path(sys.executable).with_name("huiying")
    command = [huiying, "serve", "--port", "0", "--workspace", trained.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline().decode())[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                for key, status in (("a-key", 200), ("another", 401)):
                    headers = {"Authorization": f"Bearer {key}"}
                    response = client.post("/reply", json={"query": "你好"}, headers=headers)
                    assert response.status_code == status
        finally:
            process.terminate()
        assert process.stdout.read() == b""
