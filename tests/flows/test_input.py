"""What `huiying up` refuses before it starts anything."""

import socket
from pathlib import Path

import pytest

from huiying.flows.server import database
from huiying.flows.server.deployments import deployment_file, read_deployments
from huiying.flows.server.process import joined_environment, owning
from huiying.flows.server.up import drop_own_password
from huiying.pipeline.runtime.ports import free_port
from huiying.storage.errors import UserError


def test_the_shipped_schedules_are_in_shanghai_time():
    schedules = {d["name"]: d.get("schedules") for d in read_deployments(deployment_file())}
    assert not schedules["default"]
    assert [schedules[name][0]["timezone"] for name in ("daily", "weekly")] == ["Asia/Shanghai"] * 2


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("0 3 * * *", "0 25 * * *", r"(?s)'0 25 \* \* \*'.*deployment 'daily'.*five fields"),
        ("0 3 * * *", "daily", "not valid"),
        ("Asia/Shanghai", "Beijing", "time zone"),
        ('"0 3 * * *"', "*/5 * * * *", r"line \d+.*in quotes"),
        ("deployments:", "deployment:", "must list `deployments`"),
    ],
)
def test_a_mistake_in_prefect_yaml_is_named(old, new, message):
    text = deployment_file().read_text()
    Path("prefect.yaml").write_text(text.replace(old, new))
    with pytest.raises(UserError, match=message):
        read_deployments(deployment_file())


def test_a_port_in_use_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(UserError, match=r"in use.*--port"),
    ):
        free_port(taken.getsockname()[1])


@pytest.mark.parametrize("url", ["localhost:4200", "http://", "http://host:port"])
def test_a_server_needs_an_address(workspace, url):
    with pytest.raises(UserError, match="not an address"):
        joined_environment(workspace, url)


def test_a_second_command_is_told_who_has_the_server(workspace):
    with (
        owning(workspace),
        workspace.writing("a hand-started run"),
        pytest.raises(UserError, match="in use by a hand-started run"),
    ):
        owning(workspace).__enter__()


@pytest.mark.parametrize(
    "url, message",
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/prefect", r"at 127.0.0.1:\d+/prefect cannot"),
        ("mysql://me:hunter2@127.0.0.1:{port}/prefect", "not a PostgreSQL address"),
        ("postgresql://me:hunter2@127.0.0.1:{port}", "not a PostgreSQL address"),
        ("postgresql://me:hunter2/#@127.0.0.1:{port}/prefect", "%-escapes"),
    ],
)
def test_an_unusable_database_is_named_without_its_password(workspace, monkeypatch, url, message):
    monkeypatch.setenv(database.VARIABLE, url.format(port=free_port()))
    with pytest.raises(UserError, match=message) as error:
        database.connection_url(workspace)
    assert database.VARIABLE in str(error.value) and "hunter2" not in str(error.value)


def test_a_joined_server_is_not_sent_the_workspaces_own_password(workspace):
    Path(".env").write_text("MINE=1\nPREFECT_API_AUTH_STRING='huiying:secret'\n")
    drop_own_password(joined_environment(workspace, "http://127.0.0.1:4200"))
    assert Path(".env").read_text() == "MINE=1\n"
