"""Time reading, cleaning and segmenting against one plain jieba pass over the same pairs.

    python benchmarks/cleaning.py CORPUS...

Memory is the peak of this process and its workers added together, as Linux reports it.
"""

import argparse
import tempfile
import time
from pathlib import Path

import jieba

from huiying.pipeline.corpus.clean import clean
from huiying.pipeline.corpus.named_files import resolve_sources
from huiying.pipeline.corpus.read import read
from huiying.pipeline.corpus.segment import segment
from huiying.pipeline.runtime.run import Result, Run
from huiying.settings import load_settings
from huiying.storage.pairs import read_pairs
from huiying.storage.workspace import Workspace


def peak_bytes(process: str = "self") -> int:
    """An upper bound, as the processes need not peak at once. Workers outlive their stages."""
    folder = Path("/proc", process)
    peak = int((folder / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    lists = [path.read_text() for path in folder.glob("task/*/children")]
    return peak + sum(peak_bytes(child) for children in lists for child in children.split())


def time_stages(run: Run) -> tuple[Result, dict[str, float]]:
    start = time.perf_counter()
    raw = read(run)
    after_read = time.perf_counter()
    cleaned = clean(run, raw)
    after_clean = time.perf_counter()
    segment(run, cleaned)
    return raw, {
        "read": after_read - start,
        "clean": after_clean - after_read,
        "segment": time.perf_counter() - after_clean,
    }


def time_jieba(texts: list[str], scratch: str) -> float:
    jieba.setLogLevel("WARNING")
    jieba.dt.tmp_dir = scratch
    jieba.initialize()  # not timed, unlike the start of our workers
    start = time.perf_counter()
    for text in texts:
        jieba.lcut(text)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="+")
    corpus = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace.at(scratch)
        run = Run(workspace, load_settings(), resolve_sources(workspace, corpus, ()))
        raw, seconds = time_stages(run)
        memory = f"{peak_bytes() / 1e9:.2f} GB" if Path("/proc").is_dir() else "not measured"
        pairs = (pair for file in raw.shards["corpus"] for pair in read_pairs(file.path))
        texts = [text for pair in pairs for text in (pair.context, pair.response)]
        baseline = time_jieba(texts, scratch)
    total = sum(seconds.values())
    print(f"pairs        {len(texts) // 2:,}")
    for name, value in {**seconds, "together": total, "jieba.lcut": baseline}.items():
        print(f"{name:12} {value:.1f} s")
    print(f"ratio        {total / baseline:.2f}")
    print(f"peak memory  {memory}")


if __name__ == "__main__":
    main()
