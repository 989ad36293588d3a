"""What older versions left in Prefect's records."""

import sqlite3
from contextlib import closing

from operating import files_holding

from huiying.flows.server.database import sqlite_file
from huiying.flows.server.home import make_home
from huiying.flows.server.process import owning
from huiying.pipeline.runtime.ports import free_port
from huiying.storage.files import write_json

OLD = """
CREATE TABLE artifact (data); INSERT INTO artifact VALUES ('梧桐巷');
CREATE TABLE flow_run (state_type, parameters); INSERT INTO flow_run VALUES ('FAILED', '梧桐巷');
CREATE TABLE flow_run_state (message, data); INSERT INTO flow_run_state VALUES ('梧桐巷', 1);
CREATE TABLE automation (name); INSERT INTO automation VALUES ('tell me');
"""


def execute(workspace, script):
    with closing(sqlite3.connect(sqlite_file(workspace))) as database:
        database.executescript(script)


def start(workspace):
    with owning(workspace):
        pass


def test_old_text_is_cleared_once_and_the_users_automations_stay(workspace):
    make_home(workspace)
    execute(workspace, OLD)
    (workspace.prefect / "worker.log").write_text("梧桐巷", "utf-8")
    start(workspace)
    assert not files_holding(workspace.root, "梧桐巷")
    execute(workspace, "INSERT INTO artifact VALUES ('a new summary')")
    start(workspace)
    assert files_holding(workspace.root, "a new summary") and files_holding(
        workspace.root, "tell me"
    )


def test_a_database_that_is_gone_stops_nothing_and_is_tried_again(workspace, capsys):
    make_home(workspace)
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/prefect"
    write_json(workspace.prefect / "databases.json", {"place": url})
    for _ in range(2):
        start(workspace)
        note = capsys.readouterr().err
        assert "could not be cleared" in note and "hunter2" not in note
