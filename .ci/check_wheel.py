"""Build the wheel, compare it with the sources, and use it as a stranger would: `make wheel`.

The trial's environment holds the wheel, and borrows only the dependencies from this one.
"""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import venv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

ROOT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
NETWORKS = ("retriever", "generator", "ranker")
BRIEFLY = [f"--set={name}.steps=10" for name in NETWORKS]
PAIRS = {f"{number}号柜台在哪": f"在{number}楼东边" for number in range(1, 31)}


def run(*command: object, cwd: Path | None = None) -> str:
    arguments = list(map(str, command))
    return subprocess.check_output(arguments, cwd=cwd, encoding="utf-8", timeout=600)


def expect(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(f"The wheel fails: {fault}")


def build(scratch: Path) -> Path:
    """From a copy of the tracked files, since a stale `build/` would hide a missing one."""
    tracked = run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]
    for name in tracked:
        (scratch / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, scratch / "source" / name, follow_symlinks=False)
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", scratch, scratch / "source")
    (wheel,) = scratch.glob("*.whl")

    folders = {name.split("/")[0] for name in tracked if name.endswith("/__init__.py")}
    folders -= {"benchmarks", "tests"}
    wanted = {f"huiying/{name}" for name in tracked if name.split("/")[0] in folders}
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    expect(packed == wanted, f"it lacks {sorted(wanted - packed)}, adds {sorted(packed - wanted)}")
    return wheel


def install(wheel: Path, folder: Path) -> Path:
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    run(*PIP, "--python", python, "install", "--no-deps", wheel)
    # A folder named in a .pth file has its own .pth files ignored, and so the editable install.
    own = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (own / "dependencies.pth").write_text(sysconfig.get_path("purelib"), "utf-8")
    found = run(python, "-c", "import huiying.app as a; print(a.__file__)", cwd=folder)
    expect(Path(found.strip()).is_relative_to(folder), f"the trial imports {found}")
    return python.parent


@contextmanager
def listening(*command: object) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
    with client, subprocess.Popen([*map(str, command), f"--port={port}"]) as process:
        try:
            deadline, up = time.monotonic() + 300, False
            while not up:
                expect(process.poll() is None and time.monotonic() < deadline, f"no {command[1]}")
                time.sleep(0.2)
                with suppress(httpx.TransportError):
                    # `up` writes .env last, once the deployments are registered.
                    up = bool(client.get("/health")) and Path(".env").exists()
            yield client
        finally:
            process.terminate()


def use(commands: Path) -> None:
    huiying, (question, answer) = commands / "huiying", next(iter(PAIRS.items()))
    Path("models.py").write_text("raise SystemExit('the wrong models.py was imported')")
    Path("问 答.tsv").write_text("".join(f"{q}\t{a}\n" for q, a in PAIRS.items()), "utf-8")
    run(huiying, "init")
    Path("prefect.yaml").unlink()  # so that `up` needs the packaged one
    with listening(huiying, "up"):
        run(huiying, "run", "问 答.tsv", "--preset=demo", *BRIEFLY)
        prefect = [commands / "python", "-m", "prefect"]
        run(*prefect, "deployment", "run", "full-pipeline/default", "--watch", "--watch-interval=1")
    expect(run(huiying, "reply", question).strip() == answer, "`reply` gave another answer")
    with listening(huiying, "serve") as server:
        for path in ("/", "/static/page.js", "/static/page.css", "/report"):
            server.get(path).raise_for_status()
        reply = server.post("/reply", json={"query": question}).json()["reply"]
        expect(reply == answer, "`serve` gave another answer")


def main() -> None:
    for name in list(os.environ):
        if name.startswith(("HUIYING_", "PREFECT_", "PYTHONPATH")):
            del os.environ[name]
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        commands = install(build(scratch), scratch / "environment")
        (scratch / "我的 项目").mkdir()
        os.chdir(scratch / "我的 项目")
        use(commands)
        os.chdir(ROOT)
    print("The wheel is complete, and works outside the checkout.")


if __name__ == "__main__":
    main()
