"""Load `huiying serve` with many clients, and promote another release in the middle.

    python benchmarks/serving.py WORKSPACE QUERIES

QUERIES has a query on each line. The workspace is only read: the server runs on loopback, on a
temporary copy of the live release and a twin of it that answers differently.
"""

import argparse
import asyncio
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple

import aiohttp
import psutil

from huiying.app.commands.reply import read_queries
from huiying.chat import Bot
from huiying.pipeline.releasing.release import write_release
from huiying.storage import cache
from huiying.storage.releases import open_release, set_live
from huiying.storage.workspace import Workspace

HUIYING = Path(sys.executable).with_name("huiying")
SAMPLES = 12  # of the server's memory


class Answer(NamedTuple):
    query: str
    text: str
    release: str
    seconds: float


@dataclass
class Load:
    answers: list[Answer] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    @property
    def rate(self) -> float:
        return len(self.answers) / self.seconds

    def __str__(self) -> str:
        cuts = quantiles([answer.seconds * 1000 for answer in self.answers], n=100)
        return (
            f"{len(self.answers)} replies, {self.rate:.1f} a second, median {cuts[49]:.0f} ms, "
            f"p99 {cuts[98]:.0f} ms, errors: {dict(self.errors) or 0}"
        )


def copy_twice(source: Workspace, copy: Workspace) -> None:
    """The second may not say 了, so a reply under the wrong release's name would show."""
    live = open_release(source)
    for name, blocked in (("first", []), ("second", ["了"])):
        about = live.description
        about.chat["block_words"] += blocked
        cache.build(copy.releases / name, partial(write_release, live.files, about))
    set_live(copy, "first")


@contextmanager
def started(
    workspace: Workspace, *flags: str, **variables: str
) -> Iterator[tuple[str, psutil.Process]]:
    command = [str(HUIYING), "serve", "--port", "0", "--workspace", str(workspace.root), *flags]
    environment = os.environ | {"HUIYING_API_KEY": ""} | variables
    log = workspace.root / "server.log"
    with (
        log.open("w") as stream,
        subprocess.Popen(command, stderr=stream, env=environment) as child,
    ):
        try:
            deadline = time.monotonic() + 300
            while not (url := re.search(r"http://127\.0\.0\.1:\d+(?=/)", log.read_text())):
                if child.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"The server did not start.\n{log.read_text()}")
                time.sleep(0.1)
            yield url[0], psutil.Process(child.pid)
        finally:
            child.kill()


async def load(url: str, system: str, queries: Iterator[str], clients: int, seconds: float) -> Load:
    result, start = Load(), time.perf_counter()

    async def client(session: aiohttp.ClientSession) -> None:
        while (sent := time.perf_counter()) < start + seconds:
            query = next(queries)
            body = {"model": system, "messages": [{"role": "user", "content": query}]}
            try:
                async with session.post("/v1/chat/completions", json=body) as response:
                    completion = await response.json()
            except (aiohttp.ClientError, TimeoutError) as error:
                result.errors[str(getattr(error, "status", type(error).__name__))] += 1
                continue
            text = completion["choices"][0]["message"]["content"]
            took = time.perf_counter() - sent
            result.answers.append(Answer(query, text, completion["system_fingerprint"], took))

    timeout = aiohttp.ClientTimeout(60)
    async with aiohttp.ClientSession(url, timeout=timeout, raise_for_status=True) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    result.seconds = time.perf_counter() - start
    return result


async def watch(workspace: Workspace, server: psutil.Process, seconds: float) -> list[int]:
    """The server's resident megabytes at even steps, with the promotion half way."""
    memory = []
    for sample in range(1, SAMPLES + 1):
        await asyncio.sleep(seconds / SAMPLES)
        memory.append(server.memory_info().rss // 10**6)
        if sample == SAMPLES // 2:
            set_live(workspace, "second")
    return memory


async def measure(workspace: Workspace, lines: list[str], options: argparse.Namespace) -> Load:
    queries = cycle(lines)
    with started(workspace) as (url, server):
        run = partial(load, url, options.system, queries)
        # One client goes before and after, as the bot's caches are cold and then warm.
        before = await run(1, options.seconds / 4)
        many, memory = await asyncio.gather(
            run(options.clients, options.seconds), watch(workspace, server, options.seconds)
        )
        after = await run(1, options.seconds / 4)
    print(f"1 client, before: {before}\n{options.clients} clients: {many}")
    print(f"1 client, after: {after}")
    print(f"Throughput ratio: {many.rate / ((before.rate + after.rate) / 2):.2f}")
    print(f"Replies by release: {dict(Counter(answer.release for answer in many.answers))}")
    print(f"Memory in MB: {memory[: SAMPLES // 2]}, promotion, {memory[SAMPLES // 2 :]}")
    if sum(len(part.answers) for part in (before, many, after)) > len(lines):
        print("Queries were repeated, which the bot answers faster. Give a longer file.")
    return many


def compare(workspace: Workspace, answers: list[Answer], system: str, seconds: float) -> None:
    """Ask the same queries one at a time, in random order, for as long as is allowed."""
    bots = {name: Bot.load(workspace.root, name) for name in ("first", "second")}
    deadline, checked, gaps = time.monotonic() + seconds, 0, []
    for answer in random.Random(0).sample(answers, len(answers)):
        alone = bots[answer.release].reply(answer.query, system=system)
        checked += 1
        if alone.text != answer.text:
            scores = {c.text: c.score for c in sorted(alone.candidates, key=lambda c: c.score)}
            rivals = alone.text in scores and answer.text in scores
            gaps.append(f"{scores[alone.text] - scores[answer.text]:.2g}" if rivals else "absent")
        if time.monotonic() > deadline:
            break
    print(f"Equal to the reply asked alone: {checked - len(gaps)} of {checked}", end=" ")
    print(f"({1 - len(gaps) / checked:.2%}). Score gaps of the rest: {gaps}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Workspace.at)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60, help="The run takes 2.5 times this.")
    parser.add_argument("--system", default="default")
    options = parser.parse_args()
    lines = list(dict.fromkeys(read_queries(options.queries)))
    random.Random(0).shuffle(lines)
    with tempfile.TemporaryDirectory() as folder:
        copy = Workspace.at(folder)
        copy_twice(options.workspace, copy)
        many = asyncio.run(measure(copy, lines, options))
        compare(copy, many.answers, options.system, options.seconds)


if __name__ == "__main__":
    main()
