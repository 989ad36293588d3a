"""Time Huiying and its peers side by side, and print a Markdown table of ratios."""

import argparse
import os
import platform
import re
import sys
import tempfile
import traceback
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from harness import NotMeasured, leave_own_settings, write_json
from rows import batch, cached, cleaning, convergence, default, paper, sharing, startup, training

from huiying.pipeline.runtime.cores import cores

ROWS = {
    "training": training.on_cpu,
    "training-gpu": training.on_gpu,
    "convergence": convergence.measure,
    "paper": paper.measure,
    "default": default.measure,
    "batch": batch.measure,
    "cached": cached.measure,
    "startup": startup.measure,
    "cleaning": cleaning.measure,
    "two-builds": sharing.two_builds,
    "busy-server": sharing.busy_server,
}
HEADINGS = ["Work", "Against", "Ours", "Theirs", "Times as fast", "Rounds"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (default: all)")
    add("--peers", type=Path, required=True, help="folder for the peers' environments and data")
    add("--corpus", type=Path, nargs="+", help="files to train on and to clean")
    add("--standard", type=Path, help="workspace or release that answers with `default`")
    add("--paper", type=Path, help="workspace or release with networks of `paper` size")
    add("--queries", type=Path, help="a query on each line; those in a release are passed over")
    add("--questions", type=Path, help="customers' wordings of --standard's curated questions")
    add("--rounds", type=int, default=3)
    add("--steps", type=int, help="timed training steps a round (default: by row)")
    add("--threads", type=int, default=cores(), help="for every contender")
    add("--compile", action="store_true", help="turn on torch.compile in the training peers")
    add("--smoke", action="store_true", help="tiny sizes, to try the harness")
    add("--json", type=Path, help="file for the raw figures (default: PEERS/results.json)")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(unknown)}. Choose from {', '.join(ROWS)}")
    return options


def hardware(threads: int) -> str:
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", about)
    return (
        f"{name[1] if name else platform.machine()} "
        f"{'with' if 'avx512_bf16' in about else 'without'} AVX-512 bf16; threads: {threads}; "
        f"GPU: {training.gpu_name() or 'none'}; "
        f"Python {platform.python_version()}, torch {version('torch')}."
    )


def main() -> None:
    options = parse()
    leave_own_settings()
    options.peers = options.peers.resolve()
    options.peers.mkdir(parents=True, exist_ok=True)
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
    table, notes, failed = [HEADINGS, ["---"] * len(HEADINGS)], [], False
    record = {"hardware": hardware(options.threads), "arguments": sys.argv[1:]}
    for name in options.rows or ROWS:
        print(name, file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory(dir=options.peers) as scratch:
                row = ROWS[name](options, Path(scratch))
        except NotMeasured as reason:
            table.append([name, "", f"not measured: {reason}", "", "", ""])
        except Exception:  # the other rows' minutes are not to be lost
            traceback.print_exc()
            table.append([name, "", "failed", "", "", ""])
            failed = True
        else:
            table += [line.cells() for line in row.lines]
            notes += [f"- {name}: {note}" for note in row.notes]
            record[name] = asdict(row)
            write_json(options.json or options.peers / "results.json", record)
    print(*(f"| {' | '.join(cells)} |" for cells in table), sep="\n")
    print(f"\nMedians over rounds, with the least and the most. {record['hardware']}")
    print(*(["Smoke sizes: these figures mean nothing."] * options.smoke), "", *notes, sep="\n")
    sys.exit(failed)


if __name__ == "__main__":
    main()
