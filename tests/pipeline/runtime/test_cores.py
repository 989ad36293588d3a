import os
import re
import subprocess
import sys

import pytest

from huiying.pipeline.runtime import cores
from huiying.pipeline.runtime.watchdog import guarded

V1 = "4:memory:/small\n3:cpu,cpuacct:/docker/abc\n0::/\n"
LIMITS = {
    "none": ("0::/\n", {"cpu.max": "max 100000"}, 8),
    "container": ("0::/\n", {"cpu.max": "150000 100000"}, 2),
    "under one core": ("0::/\n", {"cpu.max": "20000 100000"}, 1),
    "over the affinity": ("0::/\n", {"cpu.max": "1600000 100000"}, 8),
    "slice": ("0::/a/b\n", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
    "version 1": (V1, {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
    "none in 1": (V1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    "no control groups": (None, {}, 8),
}
LOWERED = """
import subprocess, sys
from huiying.pipeline.runtime.cores import lower_priority
lower_priority(3)
with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE) as child:
    child.wait()
"""


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Eight cores in sight, under the control groups that are given."""
    monkeypatch.setattr(cores, "visible_cores", lambda: 8)
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "OWN_CGROUPS", tmp_path / "own")
    for name in ("OMP_NUM_THREADS", "OMP_WAIT_POLICY", *cores.BRIEF_SPIN):
        monkeypatch.delenv(name, raising=False)

    def limit(own, files):
        for name, text in (files | ({"own": own} if own else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return limit


@pytest.mark.parametrize(("own", "files", "granted"), LIMITS.values(), ids=LIMITS)
def test_a_quota_limits_the_cores_and_the_threads(machine, own, files, granted):
    machine(own, files)
    assert cores.cores() == granted
    threads = cores.thread_variables().get("OMP_NUM_THREADS")
    assert threads == (str(granted) if granted < 8 else None)


@pytest.mark.parametrize("chosen", ["OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME"])
def test_the_users_own_variables_stand(machine, monkeypatch, chosen):
    machine(*LIMITS["container"][:2])
    monkeypatch.setenv(chosen, "7")
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert cores.thread_variables() == {}


@pytest.mark.skipif(sys.platform != "linux", reason="GNU's OpenMP")
def test_the_command_sets_the_spin_before_openmp_loads(machine):
    command = [sys.executable, "-c", "from huiying.app.cli import main; main()", "doctor"]
    environment = os.environ | {"OMP_DISPLAY_ENV": "verbose"}
    shown = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", shown)) == {"1000"}


@pytest.mark.skipif(not cores.AUTOGROUP.exists(), reason="sessions are not scheduled as groups")
def test_a_trainer_keeps_the_low_priority_of_its_run_and_session():
    trainer = guarded(["sh", "-c", f"nice; cat {cores.AUTOGROUP}"])
    command = [sys.executable, "-c", LOWERED, *trainer]
    shown = subprocess.check_output(command, start_new_session=True, text=True).split()
    assert shown[0] == shown[-1] == "3"
