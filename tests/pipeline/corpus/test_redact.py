"""The cache holds none of the personal data that cleaning removes."""

import io
import json
import random

import pyarrow.parquet as pq
import pytest
from reading import read_stage, save, stored

from huiying.pipeline.corpus.clean import clean
from huiying.pipeline.corpus.preview import preview, scratch_run
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.storage import cache
from huiying.storage.forgotten import Forgotten
from huiying.storage.pairs import Pair, write_pairs

DIALOGUES = [
    ["打13912345678找我", "好的明天打", "等你电话"],
    ["怎么联系", "139[心]1234\u200b5678"],
    ["同意//@阿青:电话13912345678", "我也同意"],
    ["寄到枫林路5678号", "已经寄出"],
    ["今天吃什么", "吃面"],
]
MALFORMED = {"13912345678": "阿青"}
PIECES = [
    *("139", "12345678", "一三九", "微信", "qing_88", "枫林路", "3号", "電話", "好", "天氣", " "),
    *("[哈哈]", "[doge]", "//@阿青:", "@qing ", "http://t.cn/a1", "&#49;", "#", "\u200b", "傻逼"),
]


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setattr("huiying.pipeline.runtime.workers.cores", lambda: 1)


def corpus(records=(*DIALOGUES, MALFORMED)):
    return save("chats.jsonl", "".join(f"{json.dumps(record)}\n" for record in records))


def cached_text(workspace):
    tables = [pq.read_table(path) for path in workspace.stages.rglob("*.parquet")]
    reports = [path for path in workspace.stages.rglob("*.json") if path.stem != "manifest"]
    return str([table.to_pylist() for table in tables] + [path.read_text() for path in reports])


def test_no_shard_reject_or_example_holds_personal_data(workspace):
    raw = read_stage(corpus())
    result = clean(Run(workspace, load_settings()), raw)
    assert "Kept 5 of 6 corpus pairs; dropped 1 personal_data." in result.summary
    assert "1 malformed" in raw.summary
    assert "明天打" in cached_text(workspace)
    assert "5678" not in cached_text(workspace)


@pytest.mark.parametrize("overrides", [[], ["clean.traditional=false", "clean.emoticons=false"]])
def test_cleaning_gives_the_same_pairs_threads_and_counts_as_from_raw_text(workspace, overrides):
    rng = random.Random(0)
    turns = [
        "".join(rng.choices(PIECES, k=rng.randint(1, 6))) + "啊" * (n % 2) for n in range(1500)
    ]
    name = corpus([turns[at : at + 3] for at in range(0, len(turns), 3)])
    run = Run(workspace, load_settings(overrides))
    redacted = clean(run, read_stage(name, overrides=overrides))
    raw = clean(run, read_stage(name, overrides=["clean.personal_data=false"]))
    assert redacted.output.path != raw.output.path
    assert redacted.output.digests == raw.output.digests


def test_it_stays_where_the_user_asks_for_it(workspace):
    first = DIALOGUES[0][0]
    assert stored(read_stage(corpus(), overrides=["clean.personal_data=false"]))[0].context == first
    assert stored(read_stage(curated=[corpus()]), "curated")[0].context == first
    with scratch_run(workspace, load_settings(), [corpus()], []) as run:
        preview(run, "raw", out := io.StringIO())
    assert first in out.getvalue()


def test_forgetting_a_number_removes_the_rows_that_held_it(workspace):
    read_stage(corpus())
    Forgotten().with_phrase("13912345678").write(workspace)
    assert {"好的明天打", "等你电话", "我也同意"}.isdisjoint(
        pair.response for pair in stored(read_stage(corpus()))
    )
    assert stored(read_stage(corpus()))[-1].response == "吃面"


def test_the_raw_shards_that_format_1_cached_go_with_the_next_read(workspace):
    def write_as_format_1(folder):
        write_pairs(folder / "000000.parquet", [Pair("打13912345678", "好")])
        save(folder / "source.json", json.dumps({"source": "chats.jsonl", "pairs": 1}))

    other = read_stage(save("other.tsv", "在吗\t在\n")).output.path
    cache.build(workspace.stage("read") / "0123456789abcdef", write_as_format_1)
    read_stage(corpus())
    assert "5678" not in cached_text(workspace)
    assert cache.find(other)
