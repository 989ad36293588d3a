"""Against one real `huiying up`, with its server and worker. The last test stops it."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import httpx
import pytest
from crawling import HUIYING
from operating import SECRET, files_holding, gated_copy, train_here

from huiying.flows.server import runs
from huiying.flows.server.deployments import check_not_taken
from huiying.flows.server.process import answers, api_client, running_settings
from huiying.pipeline.runtime.ports import free_port
from huiying.pipeline.training import job as training
from huiying.storage.errors import UserError
from huiying.storage.releases import live_id
from huiying.storage.workspace import Workspace

ENDED = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
# A clock must not start runs in the middle of these tests.
UNSCHEDULED = ("        timezone:", "        active: false\n        timezone:")


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)
    return value


class Up:
    def __init__(self, folder, *options, **variables):
        self.folder, self.workspace = folder, Workspace.at(folder / "workspace")
        own = ("HUIYING_", "PREFECT_", "WEIBO_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(own)}
        self.process = subprocess.Popen(
            [*HUIYING, "up", *options], cwd=folder, env=self.environment | variables
        )
        eventually(lambda: (folder / ".env").exists() or self.process.poll() is not None)
        self.settings = running_settings(self.workspace)
        self.api = api_client(self.settings, self.workspace)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(90)

    def command(self, *arguments):
        return subprocess.run(
            arguments, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

    def start(self, name, **parameters):
        deployment = self.api.get(f"/deployments/name/{name}").json()["id"]
        body = {"parameters": parameters}
        created = self.api.post(f"/deployments/{deployment}/create_flow_run", json=body)
        assert created.is_success, created.text
        return created.json()["id"]

    def ended(self, run):
        def state():
            state = self.api.get(f"/flow_runs/{run}").json()["state"]
            return state if state["type"] in ENDED else None

        return eventually(state)

    def tasks(self, run, last):
        """By stage, once the last one has been recorded, which lags behind the run."""

        def found():
            tasks = runs.every(self.api, "task_runs", flow_runs={"id": {"any_": [run]}})
            done = {task["name"]: task for task in tasks if task["state_type"] in ENDED}
            return done if last in done and len(done) == len(tasks) else None

        return eventually(found)

    @contextmanager
    def waiting_run(self):
        """A run that is under way, and waits for as long as the block holds the workspace."""
        with self.workspace.writing("a test"):
            run = self.start("refresh/daily")
            logs = {"logs": {"flow_run_id": {"any_": [run]}}}
            eventually(lambda: "in use by a test" in self.api.post("/logs/filter", json=logs).text)
            yield run

    def service(self, name):
        """The id of the `prefect` process under this `up`'s watchdog, if there is one now."""
        for watchdog in children(self.process.pid):
            listed = subprocess.run(
                ["ps", "-ww", "-o", "args=", str(watchdog)], capture_output=True
            )
            if f"watchdog {name} ".encode() in listed.stdout:
                return next(iter(children(watchdog)), None)


def children(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout
    return [int(child) for child in listed.split()]


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(training, "run_job", train_here)
        gated_copy(tmp_path_factory.getbasetemp(), folder)
    shipped = (Path(__file__).parents[2] / "prefect.yaml").read_text()
    (folder / "prefect.yaml").write_text(shipped.replace(*UNSCHEDULED))
    other = f"sqlite+aiosqlite:///{folder}/other-project.db"
    running = Up(folder, "--port", str(free_port()), PREFECT_API_DATABASE_CONNECTION_URL=other)
    yield running
    running.stop()


def test_the_api_wants_the_password_and_refuses_foreign_origins(up):
    url = f"{up.settings['PREFECT_API_URL']}/flows/filter"
    assert httpx.post(url, json={}, trust_env=False).status_code == 401
    preflight = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
    assert httpx.options(url, headers=preflight, trust_env=False).status_code == 400
    assert up.api.get("/admin/settings").json()["server"]["analytics_enabled"] is False


def test_another_projects_database_is_left_alone(up):
    assert (up.workspace.prefect / "prefect.db").exists()
    assert not (up.folder / "other-project.db").exists()


def test_the_prefect_command_runs_the_deployment_and_each_stage_is_cached(up):
    prefect = (sys.executable, "-m", "prefect")
    assert not up.command(
        *prefect, "deployment", "run", "full-pipeline/default", "--watch"
    ).returncode
    (run,) = runs.in_states(up.api, "COMPLETED")
    tasks = up.tasks(run["id"], "promote")
    assert {n for n, t in tasks.items() if t["state_name"] != "Cached"} == {"crawl", "promote"}
    arrows = {source["id"] for source in tasks["index"]["task_inputs"]["upstream"]}
    assert arrows == {tasks[name]["id"] for name in ("split", "retriever", "generator", "ranker")}


def test_a_lost_connection_is_retried_and_a_mistake_is_not(up):
    class Flaky(SimpleHTTPRequestHandler):
        def send_head(self):
            self.directory = up.folder
            return super().send_head() if mended.is_set() else self.send_error(503)

    mended = threading.Event()
    with HTTPServer(("127.0.0.1", 0), Flaky) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}"
        run = up.start("full-pipeline/default", corpus=[f"{url}/corpus.tsv"], until="read")
        eventually(lambda: "HTTP 503" in (up.workspace.prefect / "worker.log").read_text())
        mended.set()
        mistake = up.start("full-pipeline/default", corpus=[f"{url}/missing.tsv"], until="read")
        assert up.ended(run)["type"] == "COMPLETED"
        assert "HTTP 404" in up.ended(mistake)["message"]
        site.shutdown()
    assert [up.tasks(one, "read")["read"]["run_count"] for one in (run, mistake)] == [2, 1]


def test_a_deployment_waits_and_outlives_its_worker_and_server(up):
    before = live_id(up.workspace)
    with (up.folder / "corpus.tsv").open("a", encoding="utf-8") as corpus:
        corpus.write("阳台上的茉莉开花了\t香味一定飘满屋子\n")
    with up.waiting_run() as run:
        assert "in use by a test" in up.command(*HUIYING, "refresh").stderr
        with (
            closing(sqlite3.connect(up.workspace.prefect / "prefect.db", 60)) as database,
            database,
        ):
            aged = "UPDATE flow_run SET end_time = datetime('now', '-61 days') WHERE id = ?"
            database.execute(aged, [old := runs.in_states(up.api, "FAILED")[0]["id"]])
            database.commit()
        killed = {name: up.service(name) for name in ("worker", "server")}
        for pid in killed.values():
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: all(up.service(name) not in (None, killed[name]) for name in killed))
        eventually(lambda: answers(up.api.base_url.port))
    assert up.ended(run)["type"] == "COMPLETED"
    eventually(lambda: up.api.get(f"/flow_runs/{old}").status_code == 404)  # pruned at each start
    assert "No new data" in up.ended(up.start("refresh/daily"))["message"]
    assert live_id(up.workspace) != before
    keys = {artifact["key"] for artifact in runs.every(up.api, "artifacts")}
    assert keys >= {"clean-funnel", "promote-gate", "promote-verdict", "promote-sample-replies"}


def test_missed_runs_collapse_and_an_orphan_is_closed(up):
    flow = up.api.get("/flows/name/refresh").json()["id"]
    orphan = {"flow_id": flow, "state": {"type": "RUNNING"}, "tags": [up.api.tag]}
    orphan = up.api.post("/flow_runs/", json=orphan).json()["id"]
    # With no work pool, nothing takes its runs.
    body = {"name": "missed", "flow_id": flow, "schedules": [{"schedule": {"interval": 2}}]}
    deployment = up.api.post("/deployments/", json=body | {"tags": [up.api.tag]}).json()["id"]

    def cancelled():
        return [r for r in runs.in_states(up.api, "CANCELLED") if r["deployment_id"] == deployment]

    first = min(map(runs.due_at, eventually(cancelled)))
    assert runs.is_superseded(up.api, deployment, first)
    last = max(map(runs.due_at, runs.in_states(up.api, "SCHEDULED")))
    assert not runs.is_superseded(up.api, deployment, last)
    up.api.delete(f"/deployments/{deployment}")
    assert up.ended(orphan)["type"] == "CRASHED"


def test_forget_reaches_prefects_records(up):
    run = runs.in_states(up.api, "COMPLETED")[0]["id"]
    shown = {"key": "sample", "type": "table", "data": json.dumps([SECRET]), "flow_run_id": run}
    up.api.post("/artifacts/", json=shown | {"description": SECRET[1]}).raise_for_status()
    assert files_holding(up.workspace.prefect, "zhimakaimen")
    assert not up.command(*HUIYING, "forget", "--text", SECRET[1], "--yes").returncode
    assert files_holding(up.workspace.root, "zhimakaimen") == []
    assert runs.every(up.api, "artifacts") == []


def test_another_workspace_joins_the_server(up, tmp_path):
    entrypoint = "huiying.flows.pipelines.refresh"
    joined = {"name": "joined", "entrypoint": entrypoint, "work_pool": {"name": "other"}}
    (tmp_path / "prefect.yaml").write_text(json.dumps({"deployments": [joined]}))
    url, password = (up.settings[f"PREFECT_API_{name}"] for name in ("URL", "AUTH_STRING"))
    guest = Up(tmp_path, "--server", url, PREFECT_API_AUTH_STRING=password)
    try:
        assert str(guest.workspace.root) in up.ended(up.start("refresh/joined"))["message"]
        with up.waiting_run() as run:
            assert runs.orphans(guest.api, guest.workspace, has_worker=False) == []
        up.ended(run)
        hosts = runs.in_states(up.api, *ENDED)
        assert len(runs.in_states(guest.api, *ENDED)) == 1
        runs.purge(guest.workspace)
        assert runs.in_states(guest.api, *ENDED) == []
        assert len(runs.in_states(up.api, *ENDED)) == len(hosts) > 0
        for taken in ({"name": "daily"}, {"work_pool": {"name": "huiying"}}):
            with pytest.raises(UserError, match=r"Another workspace.*other names"):
                check_not_taken(guest.api, [joined | taken])
    finally:
        assert guest.stop() == 0


def test_ctrl_c_ends_every_process_and_cancels_the_run(up):
    with up.waiting_run() as run:
        group = int(runs.life_sign(up.workspace, run).with_suffix(".group").read_text())
        pids = [group, up.service("worker"), up.service("server")]
        assert up.stop() == 0
    states = subprocess.run(["ps", "-o", "stat=", *map(str, pids)], capture_output=True).stdout
    assert not states.replace(b"Z", b"").replace(b"s", b"").strip()
    with closing(sqlite3.connect(up.workspace.prefect / "prefect.db")) as database:
        query = "SELECT state_type FROM flow_run WHERE id = ?"
        assert database.execute(query, [run]).fetchone()[0] in ("CANCELLED", "CRASHED")
