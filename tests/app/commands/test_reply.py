import json
import os
import subprocess
import sys

import pytest
from toy import toy_pairs

from huiying.app.cli import main


@pytest.fixture
def huiying(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["huiying", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return (ending.value.code, *capsys.readouterr())

    return run


def test_json_holds_the_scored_candidates(huiying, trained):
    options = ["--json", "--system", "paper", "--workspace", trained.root]
    reply = json.loads(huiying("reply", "你在哪过年", *options)[1])
    assert reply["query"] == "你在哪过年"
    assert (trained.releases / reply["release"]).is_dir()
    assert (reply["reply"], reply["source"]) in [
        (c["text"], c["source"]) for c in reply["candidates"]
    ]
    assert [type(c["score"]) for c in reply["candidates"]] == [float] * 11


def test_a_file_gets_a_reply_for_each_query(huiying, trained, tmp_path):
    questions, answers = zip(*toy_pairs(3), strict=True)
    (tmp_path / "queries.txt").write_bytes("\r\n\r\n".join(questions).encode("gb18030"))
    code, out, _ = huiying("reply", "--file", "queries.txt", "--workspace", trained.root)
    assert (code, tuple(out.splitlines())) == (0, answers)


def test_piped_replies_are_utf_8_whatever_the_locale(trained):
    question, answer = toy_pairs(1)[0]
    command = [sys.executable, "-c", "from huiying.app.cli import main; main()", "reply", question]
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "HUIYING_WORKSPACE": str(trained.root)}
    assert subprocess.check_output(command, env=environment).decode().strip() == answer


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["你好"], "Build one with `huiying run`"),
        ([""], "The query is empty"),
        (["长" * 100_000], "Shorten it"),
        ([], "Give a query or --file"),
        (["--file", "missing.txt"], "Check the path"),
        (["你好", "--release", "../x"], "There is no release"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(huiying, tmp_path, arguments, message):
    code, out, err = huiying("reply", *arguments)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"torch", "numpy", "pyarrow"}),
        (["status"], {"torch", "numpy", "pyarrow"}),
        (
            ["reply", "你好"],
            {
                "transformers",
                "gensim",
                "scipy.optimize",
                "sklearn",
                "matplotlib",
                "fastapi",
                "sympy",
            },
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(trained, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-c", "from huiying.app.cli import main; main()"]
    environment = os.environ | {"HUIYING_WORKSPACE": str(trained.root)}
    done = subprocess.run([*command, *arguments], env=environment, capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "typer" in imported
    assert not imported & {"prefect", "scrapy", *unwanted}
