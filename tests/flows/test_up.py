"""Against one real `huiying up`, with its server and worker. The last test stops it."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from uuid import UUID

import httpx
import psutil
import pytest
from crawling import HUIYING
from operating import PAIRS, SECRET, build_gated, files_holding
from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelling, Suspended
from toy import copy_of, toy_pairs, write_tsv
from weibo_site import WeiboSite

from huiying.flows.server.deployments import check_not_taken
from huiying.flows.server.home import tag_of
from huiying.flows.server.migration import clear_joined
from huiying.flows.server.process import answers, running_settings
from huiying.flows.server.runs import ENDED, Runs, client_of, due_at, life_sign
from huiying.pipeline.graph import plan
from huiying.pipeline.runtime.ports import free_port
from huiying.pipeline.runtime.request import Request
from huiying.storage.errors import UserError
from huiying.storage.releases import live_id
from huiying.storage.status import status
from huiying.storage.switch import rollback
from huiying.storage.workspace import Workspace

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
        self.client = client_of(self.settings)
        self.runs = Runs(self.client, self.workspace)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(90)

    def command(self, *arguments):
        return subprocess.run(
            arguments, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )

    def start(self, name, **parameters):
        deployment = self.client.read_deployment_by_name(name).id
        return self.client.create_flow_run_from_deployment(deployment, parameters=parameters).id

    def ended(self, run):
        def state():
            state = self.client.read_flow_run(run).state
            return state if state.is_final() else None

        return eventually(state)

    def tasks(self, run, last):
        """By stage, once the last one has been recorded, which lags behind the run."""

        def found():
            tasks = self.runs.tasks(run)
            done = {task.name: task for task in tasks if task.state_type in ENDED}
            return done if last in done and len(done) == len(tasks) else None

        return eventually(found)

    def log(self, run):
        logs = self.client.read_logs(LogFilter(flow_run_id={"any_": [run]}))
        return "\n".join(line.message for line in logs)

    def summary(self, run):
        (artifact,) = self.client.read_artifacts(flow_run_filter=FlowRunFilter(id={"any_": [run]}))
        return artifact.data

    def states(self):
        return {stage["name"]: stage["state"] for stage in status(self.workspace)["stages"]}

    @contextmanager
    def waiting_run(self):
        """A run that is under way, and waits for as long as the block holds the workspace."""
        with self.workspace.writing("a test"):
            run = self.start("refresh/daily")
            eventually(lambda: "in use by a test" in self.log(run))
            yield run

    def service(self, name):
        """The id of the `prefect` process under this `up`'s watchdog, if there is one now."""
        with suppress(psutil.Error):
            for watchdog in psutil.Process(self.process.pid).children():
                if name in watchdog.cmdline():
                    return next((child.pid for child in watchdog.children()), None)


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        copy_of(build_gated, tmp_path_factory, folder)
    shipped = (Path(__file__).parents[2] / "prefect.yaml").read_text()
    (folder / "prefect.yaml").write_text(shipped.replace(*UNSCHEDULED))
    other = f"sqlite+aiosqlite:///{folder}/other-project.db"
    variables = {
        "PREFECT_API_DATABASE_CONNECTION_URL": other,
        "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true",
        "HUIYING_OPERATIONS_NICENESS": "1",  # or the other tests would starve these
    }
    running = Up(folder, "--port", str(free_port()), **variables)
    yield running
    running.stop()


def test_the_api_wants_the_password_and_refuses_foreign_origins(up):
    url = f"{up.settings['PREFECT_API_URL']}/flows/filter"
    assert httpx.post(url, json={}, trust_env=False).status_code in (401, 403)
    assert httpx.get(url.replace("flows/filter", "version"), trust_env=False).status_code == 401
    preflight = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
    assert httpx.options(url, headers=preflight, trust_env=False).status_code == 400
    server = up.client.request("GET", "/admin/settings").json()["server"]
    assert not server["analytics_enabled"] and server["api"]["csrf_protection_enabled"]


def test_another_projects_database_is_left_alone(up):
    assert (up.workspace.prefect / "prefect.db").exists()
    assert not (up.folder / "other-project.db").exists()


def test_the_prefect_command_runs_the_deployment_and_each_stage_is_cached(up):
    prefect = (sys.executable, "-m", "prefect")
    assert not up.command(
        *prefect, "deployment", "run", "full-pipeline/default", "--watch", "--watch-interval=1"
    ).returncode
    (run,) = up.runs.in_states("COMPLETED")
    tasks = up.tasks(run.id, "promote")
    assert {n for n, task in tasks.items() if task.state_name != "Cached"} == {"crawl", "promote"}
    names = {task.id: name for name, task in tasks.items()}
    arrows = {
        name: {names[source.id] for sources in task.task_inputs.values() for source in sources}
        for name, task in tasks.items()
    }
    assert arrows == {stage.name: {*stage.needs, *stage.after} for stage in plan(Request())}
    assert arrows["read"] == {"crawl"} and arrows["retriever"] == {"split", "word2vec"}
    summary = up.summary(run.id)
    assert "| kept | 2,401 |" in summary and summary.count(": learning curve") == 3
    assert re.search(r"\| Default \| \d", summary)
    assert f"{live_id(up.workspace)} is already live" in summary


def test_independent_stages_overlap_when_allowed_and_give_the_same_weights(up):
    def weights():
        files = (next(up.workspace.stage(name).glob("*/model.safetensors")) for name in both)
        return [(file.read_bytes(), file.stat().st_mtime) for file in files]

    both = ["retriever", "generator"]
    before, overrides = weights(), ["cluster.stages_at_once=2"]
    run = up.start("full-pipeline/default", until="generator", force=both, overrides=overrides)
    assert up.ended(run).message == "Stopped after generator. Nothing went live."
    tasks = [up.tasks(run, "generator")[name] for name in both]
    assert max(task.start_time for task in tasks) < min(task.end_time for task in tasks)
    for (old, then), (new, now) in zip(before, weights(), strict=True):
        assert new == old and now > then


@pytest.mark.parametrize("stop, state", [(Cancelling, "cancelled"), (Suspended, "paused")])
def test_a_run_that_is_stopped_in_the_ui_says_so_and_changes_no_schedule(up, stop, state):
    live, wrong = live_id(up.workspace), write_tsv(up.folder / "wrong.tsv", toy_pairs(2400, seed=1))
    steps = 10**6 if stop is Cancelling else 61
    overrides = [f"retriever.steps={steps}", f"retriever.epochs={steps}"]
    run = up.start("full-pipeline/default", corpus=[str(wrong)], overrides=overrides)
    eventually(lambda: up.states().get("retriever") == "running")
    group = int(life_sign(up.workspace, run).with_suffix(".group").read_text())
    assert os.getpriority(os.PRIO_PGRP, group) >= 1
    up.client.set_flow_run_state(run, stop(), force=True)
    eventually(lambda: not up.workspace.has_writer())
    assert status(up.workspace)["run"]["state"] == state
    if stop is Cancelling:
        assert up.ended(run).is_cancelled()
        assert up.tasks(run, "retriever")["retriever"].state.is_cancelled()
        assert "No new data" in up.ended(up.start("refresh/daily")).message
    assert live_id(up.workspace) == live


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
        eventually(lambda: "Retry 1/2" in up.log(run))
        mended.set()
        mistake = up.start("full-pipeline/default", corpus=[f"{url}/missing.tsv"], until="read")
        assert up.ended(run).is_completed()
        assert "missing.tsv" not in up.ended(mistake).message
        assert "HTTP 404" in status(up.workspace)["run"]["error"]
        assert "Traceback" not in up.log(mistake)
        site.shutdown()
    assert [up.tasks(one, "read")["read"].run_count for one in (run, mistake)] == [2, 1]


def test_after_a_failed_crawl_the_other_stages_run_and_the_run_fails(up):
    with WeiboSite([]) as site:
        options = [f"--set={one}" for one in (*site.overrides(), 'crawl.users=["1000000001"]')]
        command = [*HUIYING, "run", "corpus.tsv", "--until=clean", *options]
        done = up.command("env", "WEIBO_COOKIE=SUB=expired", *command)
    assert done.returncode == 1 and "cookie" in done.stderr
    run = max(up.runs.in_states("FAILED"), key=due_at)
    tasks = up.tasks(run.id, "clean")
    assert tasks["crawl"].state.is_failed() and tasks["clean"].state.is_completed()
    assert "cookie" in run.state.message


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
            database.execute(aged, [str(old := up.runs.in_states("FAILED")[0].id)])
            database.commit()
        killed = {name: up.service(name) for name in ("worker", "server")}
        for pid in killed.values():
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: all(up.service(name) not in (None, killed[name]) for name in killed))
        eventually(lambda: answers(up.client.api_url.port))
    assert up.ended(run).is_completed()
    eventually(lambda: old not in [one.id for one in up.runs.in_states("FAILED")])  # pruned
    assert live_id(up.workspace) != before
    assert "### promote: gate" in up.summary(run) and "| passed |" in up.summary(run)


def test_a_rejected_release_is_a_failure_to_a_script(up):
    rollback(up.workspace)
    refresh = up.command(*HUIYING, "refresh")
    assert (refresh.returncode, refresh.stdout) == (1, "")
    assert "rolled back" in refresh.stderr and "Traceback" not in refresh.stderr
    assert status(up.workspace)["run"]["state"] == "rejected"
    (run,) = [run for run in up.runs.in_states("FAILED") if run.state_name == "Rejected"]
    assert "it was rolled back" in run.state.message


def test_missed_runs_collapse_and_an_orphan_is_closed(up):
    def post(path, body):
        tagged = body | {"flow_id": str(flow), "tags": [tag_of(up.workspace)]}
        return UUID(up.client.request("POST", path, json=tagged).json()["id"])

    def missed(state):
        return sorted(up.runs.in_states(state, deployment_id={"any_": [deployment]}), key=due_at)

    flow = up.client.read_flow_by_name("refresh").id
    orphan = post("/flow_runs/", {"state": {"type": "RUNNING"}})
    # With no work pool, nothing takes its runs.
    schedules = [{"schedule": {"interval": 2}}]
    deployment = post("/deployments/", {"name": "missed", "schedules": schedules})
    assert up.runs.is_superseded(eventually(lambda: missed("CANCELLED"))[0])
    assert not up.runs.is_superseded(missed("SCHEDULED")[-1])
    up.client.delete_deployment(deployment)
    assert up.ended(orphan).is_crashed()


def test_prefect_holds_no_text_of_the_runs_so_far(up):
    for text in (*SECRET, *PAIRS[0], "吃火锅"):
        assert files_holding(up.workspace.prefect, text) == []


def test_forget_removes_what_was_typed_into_a_form(up):
    other = up.runs.in_states("COMPLETED")[0].id
    up.ended(run := up.start("refresh/daily", overrides=["chat.block_words=zhimakaimen"]))
    assert files_holding(up.workspace.prefect, "zhimakaimen")
    assert not up.command(*HUIYING, "forget", "--text", "zhimakaimen", "--yes").returncode
    assert files_holding(up.workspace.prefect, "zhimakaimen") == []
    with pytest.raises(ObjectNotFound):
        up.client.read_flow_run(run)
    assert up.summary(other)


def test_another_workspace_joins_the_server(up, tmp_path):
    entrypoint = "huiying.flows.pipelines.refresh"
    joined = {"name": "joined", "entrypoint": entrypoint, "work_pool": {"name": "other"}}
    (tmp_path / "prefect.yaml").write_text(json.dumps({"deployments": [joined]}))
    url, password = (up.settings[f"PREFECT_API_{name}"] for name in ("URL", "AUTH_STRING"))
    guest = Up(tmp_path, "--server", url, PREFECT_API_AUTH_STRING=password)
    try:
        assert "no live release" in up.ended(up.start("refresh/joined")).message
        assert str(guest.workspace.root) in status(guest.workspace)["run"]["error"]
        with up.waiting_run() as run:
            assert guest.runs.orphans() == []
        up.ended(run)
        hosts = up.runs.in_states(*ENDED)
        assert len(guest.runs.in_states(*ENDED)) == 1
        clear_joined(guest.workspace, guest.settings)
        assert guest.runs.in_states(*ENDED) == []
        assert len(up.runs.in_states(*ENDED)) == len(hosts) > 0
        for taken in ({"name": "daily"}, {"work_pool": {"name": "huiying"}}):
            with pytest.raises(UserError, match=r"Another workspace.*other names"):
                check_not_taken(guest.client, tag_of(guest.workspace), [joined | taken])
    finally:
        assert guest.stop() == 0


def test_ctrl_c_ends_every_process_and_cancels_the_run(up):
    with up.waiting_run() as run:
        group = int(life_sign(up.workspace, run).with_suffix(".group").read_text())
        pids = [group, up.service("worker"), up.service("server")]
        assert up.stop() == 0
    states = subprocess.run(["ps", "-o", "stat=", *map(str, pids)], capture_output=True).stdout
    assert not states.replace(b"Z", b"").replace(b"s", b"").strip()
    with closing(sqlite3.connect(up.workspace.prefect / "prefect.db")) as database:
        query = "SELECT state_type FROM flow_run WHERE id = ?"
        assert database.execute(query, [str(run)]).fetchone()[0] in ("CANCELLED", "CRASHED")
