import json
import subprocess
import sys
from pathlib import Path

import pytest
from reading import save
from typer.testing import CliRunner

from huiying.app.cli import app
from huiying.storage.pairs import Pair, write_pairs
from huiying.storage.workspace import Sources

ROWS = [
    ("吃了吗", "回复@小王:刚吃完"),
    ("吃了吗", "刚吃完"),
    ("下雨了", "。。。"),
    ("几点睡", "十一点"),
]
ANSWER = "请拨打 400-800-1234\n或访问 https://example.com/help"
COMMAND = [str(Path(sys.executable).with_name("huiying")), "pairs"]


@pytest.fixture
def corpus(monkeypatch):
    monkeypatch.setattr("huiying.pipeline.runtime.workers.cores", lambda: 1)
    return save("c.tsv", "".join("\t".join(row) + "\n" for row in ROWS))


def pairs(*arguments):
    result = CliRunner().invoke(app, ["pairs", *arguments], catch_exceptions=False)
    return [tuple(json.loads(line).values()) for line in result.stdout.splitlines()], result.stderr


def test_kept_and_dropped_add_up_to_what_was_read(corpus, workspace):
    assert pairs("--raw", corpus)[0] == ROWS
    kept, counts = pairs(corpus)
    assert kept == [ROWS[1], ROWS[3]]
    assert "Read 4 = kept 2 + dropped 2" in counts
    assert sorted(row[2] for row in pairs("--dropped", corpus)[0]) == ["duplicate", "meaningless"]
    assert not workspace.root.exists()


def test_curated_answers_are_printed_verbatim(corpus):
    faq = save("faq.csv", "问题,回答\n" + "".join(f'问{n},"{ANSWER}"\n' for n in range(40)))
    assert [response for _, response in pairs("--curated", faq)[0]] == [ANSWER] * 40


def test_with_no_file_it_prints_the_workspaces_corpus(corpus, workspace):
    workspace.save_sources(Sources((corpus,)))
    write_pairs(Path(save(workspace.crawl / "pairs" / "1.parquet", b"")), [Pair("帖子", "评论")])
    before = sorted(workspace.root.rglob("*"))
    assert pairs("--raw")[0] == [*ROWS, ("帖子", "评论")]
    assert pairs("--raw", corpus)[0] == ROWS
    assert sorted(workspace.root.rglob("*")) == before


def test_a_closed_pipe_ends_it_quietly():
    command = [*COMMAND, "--raw", save("big.tsv", "早\t好\n" * 20_000)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline()) == {"context": "早", "response": "好"}
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_missing_file_gets_one_line():
    done = subprocess.run([*COMMAND, "gone.tsv"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "huiying: There is no file 'gone.tsv'. Check the path.\n"
