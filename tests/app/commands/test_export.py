import csv
import json
import os
import random
import shutil
from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from reading import read_source, save
from typer.testing import CliRunner

from huiying.app.cli import app
from huiying.crawler import shards
from huiying.pipeline.corpus.clean import clean
from huiying.pipeline.corpus.read import read
from huiying.pipeline.corpus.segment import segment
from huiying.pipeline.corpus.split import split
from huiying.pipeline.runtime import choices
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.storage.errors import UserError
from huiying.storage.forgotten import Forgotten
from huiying.storage.pairs import Pair, write_pairs
from huiying.storage.workspace import Sources

ENDINGS = [".jsonl", ".csv", ".xlsx", ".parquet"]
TALK = ["周末去哪", "去爬山", "带上我", "好啊八点出发", "太早了吧", "那就九点"]
NOT_TEXT = [
    *("=1+1", "+86", "-_-", "@家", "＝A1", "007", "1-2", "3/4", "1e5", "50%", "12:30", "(5)"),
    *("TRUE", "#N/A", "4987654321098765", "5月1日", "Mar 5", "¥30", "'=1", "''007"),
]
AWKWARD = [
    *NOT_TEXT,
    "'引号",
    '他说"好", 行',
    "一\n二",
    "一\t二",
    "一\u2028二",
    "一\x07二",
    "_x0041_",
    "𠮷😀",
]


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setattr("huiying.pipeline.runtime.workers.cores", lambda: 1)


def huiying(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def jsonl(name, records):
    return save(name, "".join(json.dumps(record) + "\n" for record in records))


def sheet(answers):
    return jsonl("faq.jsonl", ({"q": f"问题{n}", "a": text} for n, text in enumerate(answers)))


def exported(*arguments):
    huiying("export", "out.jsonl", *arguments)
    return [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]


def crawl(workspace, *rows):
    workspace.create()
    usual = {"context": "今天去海边", "author_hash": "a", "post_author_hash": "p"}
    shards.write(workspace, "00000002.parquet", [usual | row for row in rows])


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_is_written_reads_back_as_the_same_pairs(ending):
    rng = random.Random(0)
    answers = [*AWKWARD, *("".join(rng.choices(AWKWARD, k=3)) for _ in range(200))]
    files = [sheet(answers), jsonl("talk.jsonl", [TALK, ["早", "早上好"]])]
    huiying("export", f"out{ending}", files[1], "--curated", files[0])
    expected = [pair for file in files for pair in read_source(file)[0]]
    pairs, report = read_source(f"out{ending}")
    assert [pair.response for pair in pairs[: len(answers)]] == answers
    assert [p._replace(source="", history=[*p.history]) for p in pairs] == [
        p._replace(source="", history=[*p.history]) for p in expected
    ]
    assert not report["malformed"]


def test_messages_open_with_the_user_and_teach_each_reply_once():
    chats = [row["messages"] for row in exported(jsonl("t.jsonl", [TALK, TALK]), "--messages")]
    assert [[turn["content"] for turn in chat] for chat in chats] == [
        *(TALK[:2], TALK[1:3], TALK[:4], TALK[1:5], TALK)
    ]
    assert [turn["role"] for turn in chats[-1]] == ["user", "assistant"] * 3
    assert [turn.get("weight") for turn in chats[-1][1::2]] == [0, 0, None]


def test_messages_read_back_as_the_same_pairs():
    huiying("export", "out.jsonl", jsonl("t.jsonl", [TALK, TALK]), "--messages")
    assert [pair[:2] for pair in read_source("out.jsonl")[0]] == list(pairwise(TALK))


def test_text_stays_text_in_a_spreadsheet():
    for name in ("out.csv", "out.xlsx"):
        huiying("export", name, "--curated", sheet([*NOT_TEXT, "3个人", "'好"]))
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        answers = [row["response"] for row in csv.DictReader(file)]
    assert answers == [*(f"'{text}" for text in NOT_TEXT), "3个人", "'好"]
    cells = openpyxl.load_workbook("out.xlsx").active["B"][1:-2]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in NOT_TEXT]


def test_parts_are_those_of_the_last_runs_split(workspace):
    corpus = save("c.tsv", "".join(f"第{n}天吃什么\t吃{n}号菜\n" for n in range(2100)))
    chosen, sources = ["split.test_percent=20"], Sources((str(Path(corpus).resolve()),))
    workspace.create()
    workspace.save_sources(sources)
    choices.save(workspace, chosen)
    run = Run(workspace, load_settings(chosen), sources)
    done = split(run, segment(run, clean(run, read(run))))
    expected = pq.read_table(done.output.path / "pairs.parquet").to_pylist()
    assert [(r["context"], r["part"]) for r in exported()] == [
        (r["context"], r["part"]) for r in expected
    ]
    tests = [r["context"] for r in expected if r["part"] == "test"]
    assert len(tests) > 300
    assert [r["context"] for r in exported("--part", "test")] == tests


def test_a_corpus_keeps_its_own_held_out_parts():
    parts = {"train": [TALK[:2]], "valid": [TALK[2:4]], "test": [TALK[4:]]}
    rows = exported(save("c.json", json.dumps(parts)))
    assert {row["part"]: [[row["context"], row["response"]]] for row in rows} == parts


def test_crawled_pairs_have_their_posts_date_in_beijing_unless_their_shard_is_older(workspace):
    evening = int(datetime(2024, 1, 31, 17, tzinfo=UTC).timestamp())
    crawl(
        workspace,
        {"response": "。。。", "thread_id": "2", "created": 0},
        {"response": "真好看", "thread_id": "3", "created": evening},
    )
    write_pairs(
        workspace.crawl / "pairs" / "00000001.parquet", [Pair("帖子", "评论", "weibo", "1")]
    )
    dates = [(row["thread_id"], row["date"]) for row in exported()]
    assert dates == [("1", None), ("3", "2024-02-01")]
    assert huiying("pairs", "--stats").stdout.split()[-5:] == ["1", "2024-02", "1", "no", "date"]


def test_forgotten_text_is_left_out_even_if_a_shard_or_a_files_name_holds_it(workspace):
    crawl(
        workspace,
        {"response": "王小明也去了", "thread_id": "1"},
        {"response": "水真蓝", "thread_id": "2", "post_author_hash": "gone"},
        {"response": "真好看", "thread_id": "3"},
    )
    log = jsonl("王小明.jsonl", [["王 小明在吗", "不在", "去哪了", "出差了"], TALK[:2]])
    workspace.save_sources(Sources((log,)))
    forgotten = Forgotten().with_phrase("王小明").adding(authors=["gone"])
    forgotten.write(workspace)
    rows = [(row["response"], row["source"]) for row in exported()]
    assert rows == [("去爬山", ""), ("真好看", "weibo")]
    Forgotten(pending=True).write(workspace)
    with pytest.raises(UserError, match="has not finished"):
        exported()


def test_it_never_overwrites_the_corpus(workspace):
    corpus, other = save("data/c.csv", "问题,回答\n早,你好\n"), jsonl("t.jsonl", [TALK, TALK])
    Path("soft.csv").symlink_to(corpus)
    os.link(corpus, "hard.csv")
    for arguments in (
        [corpus, corpus],
        [corpus, "data"],
        ["soft.csv", corpus],
        ["hard.csv", corpus],
    ):
        with pytest.raises(UserError, match="own files"):
            huiying("export", *arguments)
    crawl(workspace, {"response": "真好看", "thread_id": "1"})
    workspace.save_sources(Sources(curated=(corpus,)))
    with pytest.raises(UserError, match="own files"):
        huiying("export", corpus, other)
    with pytest.raises(UserError, match="inside the workspace"):
        huiying("export", workspace.crawled_shards()[0], other)
    assert Path(corpus).read_text() == "问题,回答\n早,你好\n"


def test_what_a_workbook_cannot_hold_is_refused_and_the_earlier_file_stays(monkeypatch):
    earlier = Path(save("out/pairs.xlsx", "earlier"))
    with pytest.raises(UserError, match="32,768 characters"):
        huiying("export", earlier, "--curated", sheet(["好", "😀" * 2**14]))
    monkeypatch.setattr("huiying.pipeline.corpus.export.SHEET_ROWS", 2)
    with pytest.raises(UserError, match="There are 3 pairs"):
        huiying("export", earlier, "--curated", sheet("一二三"))
    assert [(path, path.read_text()) for path in earlier.parent.iterdir()] == [(earlier, "earlier")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("export out.txt t.jsonl", "end its name with"),
        ("export out.csv t.jsonl --messages", "writes JSON lines"),
        ("export out.csv t.jsonl --part dev", "no part 'dev'"),
        ("export out.csv t.jsonl --part test", "holds none out"),
        ("export gone/out.csv t.jsonl", "no folder gone"),
        ("export out.csv", "no workspace"),
        ("pairs --format parquet", "huiying export"),
        ("pairs t.jsonl --stats --raw", "Leave out"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    jsonl("t.jsonl", [TALK, TALK])
    with pytest.raises(UserError, match=cause):
        huiying(*arguments.split())
    assert not list(Path().glob("out*"))


def test_stats_agree_with_pandas():
    rng = random.Random(0)
    lines = [f"第{n % 90}天吃什么\t吃{'鱼肉蛋菜饭'[: rng.randint(1, 5)]}\n" for n in range(300)]
    files = [save("a.tsv", "".join(lines[:100])), save("b.tsv", "".join(lines[100:]))]
    rows = pd.DataFrame(exported(*files))
    shown = huiying("pairs", *files, "--stats").stdout
    counts = {"pairs": len(rows), "distinct contexts": rows["context"].nunique()}
    for name, count in (counts | Counter(rows["response"]) | Counter(rows["source"])).items():
        assert f" {count}  {name}\n" in shown
    lengths = rows["response"].str.len()
    assert f"shortest 2, median {lengths.median():.0f}, mean {lengths.mean():.1f}," in shown


def test_a_workspace_of_format_1_exports_its_crawled_pairs_with_no_date(workspace):
    shutil.copytree(Path(__file__).parents[2] / "fixtures/format-1/crawl", workspace.crawl)
    stored = pq.read_table(workspace.crawled_shards()[0])["thread_id"].to_pylist()
    rows = exported()
    assert rows
    assert all(row["thread_id"] in stored and row["date"] is None for row in rows)
