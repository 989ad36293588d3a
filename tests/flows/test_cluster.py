"""Against a real Dask scheduler and worker processes on loopback."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from toy import TINY, build, toy_pairs, write_tsv

from huiying.flows import cluster
from huiying.pipeline.indexing import index
from huiying.pipeline.runtime import remote
from huiying.pipeline.runtime.driver import Driver
from huiying.pipeline.runtime.ports import free_port
from huiying.pipeline.runtime.recipe import Recipe
from huiying.pipeline.runtime.request import Request
from huiying.storage.errors import TransientError, UserError

STAGES = ("read", "clean", "segment")
QUIET = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.address = f"tcp://127.0.0.1:{(port := free_port())}"
        self.scheduler = self.start("scheduler", "--port", str(port))

    def start(self, *arguments):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self.folder / "dask.log").open("ab") as log:
            command = [sys.executable, "-m", "dask", *arguments, *options]
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=log))
        return self.processes[-1]

    @contextmanager
    def client(self):
        from distributed import Client

        with Client(self.address, timeout=120, set_as_default=False) as client:
            yield client

    def have_workers(self, count):
        for _ in range(count - sum(worker.poll() is None for worker in self.processes[1:])):
            self.start("worker", self.address, "--no-nanny", "--nthreads", "1")
        with self.client() as client:
            client.wait_for_workers(count, timeout=120)

    def stop(self, processes):
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    running = Dask(tmp_path_factory.mktemp("dask"))
    yield running
    running.stop(running.processes)


@pytest.fixture(autouse=True)
def quiet(isolated, tmp_path, monkeypatch):
    for name, value in (QUIET | {"PREFECT_HOME": str(tmp_path / "prefect")}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def corpus(tmp_path):
    pairs = [*toy_pairs(600), ("转发微博", "转发微博"), ("我的電話是13812345678", "記住了")]
    return [write_tsv(tmp_path / f"{part}.tsv", pairs[part::6]) for part in range(6)]


def request(address, *corpus):
    overrides = (*TINY, f"cluster.dask={address}")
    return Request("workspace", tuple(map(str, corpus)), overrides=overrides, until="segment")


def on_cluster(asked, change=lambda pool: pool):
    driver = Driver(asked)
    driver.run = replace(driver.run, pool=change(cluster.with_cluster(driver.run).pool))
    return driver.go()


def contents(results):
    """Each shard's key, and its files as they lie on the disk."""
    return [
        (output.path.name, {name: (output.path / name).read_bytes() for name in output.digests})
        for stage in STAGES
        for output in results[stage].outputs
    ]


def test_two_workers_build_what_this_machine_builds(dask, corpus, monkeypatch):
    dask.have_workers(2)
    with monkeypatch.context() as patch:
        patch.setattr("joblib.Parallel", lambda *_, **__: pytest.fail("a shard was built here"))
        results = on_cluster(request(dask.address, *corpus))
    assert contents(results) == contents(build("local", *corpus, until="segment"))
    again = build("workspace", *corpus, until="segment")
    assert [again[stage].state for stage in STAGES] == ["cached"] * 3


def test_workers_encode_as_this_machine_does(dask, copied, monkeypatch):
    dask.have_workers(2)
    monkeypatch.setattr(index, "SHARD_TEXTS", 1000)
    again = {"until": "index", "force": ("index",)}
    here = build(copied.root, **again)["index"].outputs
    monkeypatch.setattr("joblib.Parallel", lambda *_, **__: pytest.fail("a shard was built here"))
    asked = replace(request(dask.address), **again)
    results = on_cluster(asked)
    assert [output.digests for output in results["index"].outputs] == [o.digests for o in here]
    assert sum("vectors.npy" in output.digests for output in here) > 3


def test_a_worker_that_is_killed_half_way_leaves_no_trace(dask, corpus, tmp_path):
    dask.have_workers(2)

    def dies_once(work, folder):
        work(folder)
        if not (mark := tmp_path / "killed").exists():
            mark.touch()
            (folder / "pairs.parquet").write_bytes(b"PAR1")
            (folder / "stray").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def with_a_death(pool):
        def changed(scratch, works):
            if scratch.parent.name == "clean":
                works = [*works[:3], partial(dies_once, works[3]), *works[4:]]
            return pool(scratch, works)

        return changed

    results = on_cluster(request(dask.address, *corpus), with_a_death)
    assert sum(worker.poll() == -signal.SIGKILL for worker in dask.processes) == 1
    assert contents(results) == contents(build("local", *corpus, until="segment"))
    assert len(list(results["clean"].path.iterdir())) == len(corpus)


def test_a_mistake_in_a_file_reads_as_it_does_here(dask, corpus):
    dask.have_workers(1)
    with corpus[0].open("ab") as file:
        file.write(b"no reply\n" * 500)
    with pytest.raises(UserError) as here:
        build("local", *corpus, until="segment")
    with pytest.raises(UserError) as there:
        on_cluster(request(dask.address, *corpus))
    assert str(there.value) == str(here.value)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda scratch, file: (scratch / remote.TERMS).unlink(), "cannot use the workspace"),
        (lambda scratch, file: file.unlink(), "cannot read .*0.tsv"),
        (lambda scratch, file: file.write_text("旧\t的\n"), "has another file at .*0.tsv"),
    ],
)
def test_a_worker_that_sees_other_files_is_refused(dask, corpus, monkeypatch, change, message):
    """On one machine, the files differ only if they change after this side has looked."""
    dask.have_workers(1)
    write = remote.write_terms
    monkeypatch.setattr(
        remote, "write_terms", lambda at, files: (write(at, files), change(at, corpus[0]))
    )
    with pytest.raises(UserError, match=f"worker on .* {message}.*shared file system"):
        cluster.check_cluster(request(dask.address, *corpus).checked())


@pytest.mark.parametrize("name", ["jieba", "Huiying's code"])
def test_a_worker_with_another_version_is_refused(dask, corpus, monkeypatch, name):
    dask.have_workers(1)
    monkeypatch.setitem(remote.versions(), name, "0.1")
    with pytest.raises(UserError, match=f"has {name} .*, not 0.1. Install the same"):
        on_cluster(request(dask.address, *corpus))


def test_the_loss_of_every_worker_and_then_of_the_scheduler_ends_the_run(dask, monkeypatch):
    dask.have_workers(1)
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.5)
    run = cluster.with_cluster(request(dask.address).checked())

    def killing(pids):
        def work(folder):
            for pid in sorted(pids, key=os.getpid().__eq__):
                os.kill(pid, signal.SIGKILL)
            time.sleep(60)

        return [(Recipe("clean"), work)]

    with pytest.raises(TransientError, match=r"has no workers.*dask worker tcp://"):
        run.cached_each(killing([p.pid for p in dask.processes[1:] if p.poll() is None]))
    with pytest.raises(TransientError, match="has no workers"):
        cluster.check_cluster(run)
    dask.have_workers(1)
    with pytest.raises(TransientError, match="stopped answering"):
        run.cached_each(killing([dask.scheduler.pid]))
    assert not list(Path("workspace/stages").glob("*/*"))


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(TransientError, match=f"No Dask scheduler answers at tcp://{address}"):
        cluster.check_cluster(request(address).checked())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    with pytest.raises(UserError, match=r"not installed.*\[dask\]"):
        cluster.check_cluster(request(f"127.0.0.1:{free_port()}").checked())


@pytest.mark.parametrize("address", ["127.0.0.1", "http://127.0.0.1:8787/status", "true"])
def test_a_scheduler_needs_an_address(address):
    with pytest.raises(UserError, match=r"cluster\.dask.*tcp://HOST:8786"):
        request(address).checked()
