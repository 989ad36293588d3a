"""No process outlives the run that started it."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from huiying.pipeline.runtime.watchdog import guarded

SHARDS = """
import os, pathlib, time
from huiying.pipeline.runtime.workers import all_cores, build_each

def slow(folder):
    print(os.getpid(), flush=True)
    time.sleep(300)

list(build_each({pathlib.Path("segment", name).absolute(): slow for name in "ab"}, all_cores))
"""


def survivors(processes, seconds=20):
    def running():
        statuses = (process.as_dict(["status"]) for process in processes if process.is_running())
        return [one for one in statuses if one["status"] != psutil.STATUS_ZOMBIE]

    deadline = time.monotonic() + seconds
    while running() and time.monotonic() < deadline:
        time.sleep(0.1)
    return running()


def test_a_guarded_command_and_its_children_end_when_the_pipe_closes():
    command = guarded(["sh", "-c", "sleep 100 & echo started; wait"])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watchdog:
        watchdog.stdout.readline()
        family = psutil.Process(watchdog.pid).children(recursive=True)
        assert len(family) == 2
        watchdog.stdin.close()
        assert watchdog.wait(20) == -signal.SIGKILL
    assert not survivors(family)


def test_a_guarded_command_keeps_its_exit_status():
    with subprocess.Popen(guarded(["sh", "-c", "exit 3"]), stdin=subprocess.PIPE) as watchdog:
        assert watchdog.wait(20) == 3


@pytest.mark.skipif(psutil.cpu_count() < 2, reason="one core has no workers")
def test_the_workers_of_a_killed_run_end_with_it():
    with subprocess.Popen([sys.executable, "-c", SHARDS], stdout=subprocess.PIPE) as run:
        worker = int(run.stdout.readline())
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert worker in [process.pid for process in family]
    assert not survivors(family)
