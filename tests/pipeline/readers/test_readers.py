import bz2
import gzip
import json
import lzma
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reading import read_source, save, texts

from huiying.pipeline.readers import document, nested, streams
from huiying.storage.errors import UserError
from huiying.storage.pairs import text_hash

PAIRS = [("吃了吗", "刚吃完"), ("几点睡", "十一点"), ("明天见", "好的")]
TSV = "".join(f"{context}\t{response}\n" for context, response in PAIRS)


def lines(template):
    return "".join(template.format(*pair) for pair in PAIRS)


def as_json(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def jsonl(records):
    return "".join(f"{as_json(record)}\n" for record in records)


def chat(*turns):
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


CHATS = [chat(("system", "简短些"), ("user", c), ("assistant", r)) for c, r in PAIRS]
SHAREGPT = [
    {"conversations": [{"from": "human", "value": c}, {"from": "gpt", "value": r}]}
    for c, r in PAIRS
]
CONTENTS = {
    "tsv": TSV,
    "csv": lines("{},{}\n"),
    "conv": lines("E\nM {}\r\nM {}\r\n"),
    "segmented conv": "".join(f"E\nM {'/'.join(c)}/\nM {'/'.join(r)}/\n" for c, r in PAIRS),
    "qingyun": lines("{} | {}\n"),
    "douban": lines("1\t在吗\t{0}\t{1}\n0\t在吗\t{0}\t不对\n"),
    "chitchat": lines("{}\n{}\n\n").rstrip(),
    "lccc": jsonl(PAIRS),
    "lccc on one line": as_json(PAIRS),
    "lccc a dialogue per line": "[\n" + ",\n".join(map(as_json, PAIRS)) + "\n]",
    "lccc splits": as_json({"valid": PAIRS[:1], "train": PAIRS[1:], "test": []}, indent=1),
    "openai": jsonl(CHATS),
    "indented records": "\n".join(as_json(record, indent=2) for record in CHATS),
    "sharegpt": as_json(SHAREGPT, indent=2),
    "alpaca": as_json([{"instruction": c, "input": "", "output": r} for c, r in PAIRS]),
    "keyed": jsonl({"Answer": r, "id": 1, "Question": c} for c, r in PAIRS),
    "chatterbot": "categories:\n- 日常\nconversations:\n" + lines("- - {}\n  - {}\n"),
}


def test_every_sample_gives_its_expected_count_and_first_pair(shared):
    folder = shared / "format-samples"
    rows = (folder / "expected.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")[1:]
    assert len(rows) > 20
    for row in rows:
        file, companion, count, *first = row.split("\t")
        pairs = texts(*(folder / name for name in (file, companion) if name))
        assert (file, len(pairs), list(pairs[0])) == (file, int(count), first)


@pytest.mark.parametrize("content", CONTENTS.values(), ids=CONTENTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
def test_format_and_encoding_are_found_from_the_content(content, encoding):
    assert texts(save("data", content, encoding)) == PAIRS


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_packing_is_found_from_the_content(pack):
    assert texts(save("data", pack(TSV.encode()))) == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_encoding_is_found_wherever_the_head_cuts_a_character(encoding, shift, monkeypatch):
    monkeypatch.setattr(document, "HEAD_BYTES", 2000 + shift)
    assert (
        texts(save("data", "上班😊😊\t𠮷野家\n" * 300, encoding)) == [("上班😊😊", "𠮷野家")] * 300
    )


@pytest.mark.parametrize("shift", range(3))
@pytest.mark.parametrize("opening", ["", "\ufffd"], ids=["sound", "with_a_lost_character"])
def test_json_on_one_line_may_be_longer_than_the_head(opening, shift):
    dialogues = [[opening + "a" * shift + "你好", "好"]] + [["长" * 1000, "短"]] * 100
    file = save("lccc.json", json.dumps({"train": dialogues}, ensure_ascii=False))
    assert texts(file) == list(map(tuple, dialogues))


def test_a_few_rare_characters_are_not_mistaken_for_another_encoding_or_binary():
    assert texts(save("data", '[["0", "AAA𠁀"]]')) == [("0", "AAA𠁀")]
    assert texts(save("data", TSV + "空\t字\0符\n")) == [*PAIRS, ("空", "字\0符")]


def test_format_and_encoding_can_be_named():
    assert texts(save("one", "甲\n乙\n丙\n"), format="chitchat") == [("甲", "乙"), ("乙", "丙")]
    assert texts(save("big5", "這裡\t謝謝\n", "big5"), encoding="big5") == [("這裡", "謝謝")]
    with pytest.raises(UserError, match="no format 'cvs'"):
        texts("one", format="cvs")


def test_big5_is_not_read_as_gibberish():
    text = "今天下雨了，你有帶傘嗎\t有，在包包裡\n我也不知道\t那就去問老師\n"
    with pytest.raises(UserError, match="looks like Big5"):
        texts(save("taiwan.tsv", text, "big5"))
    assert texts("taiwan.tsv", encoding="cp950") == texts(save("gb.tsv", text, "gb18030"))


def test_text_that_opens_like_json_is_a_table():
    assert texts(save("data", "[可怜]怎么办\t{face:8}别急\n")) == [("[可怜]怎么办", "{face:8}别急")]


def test_a_dialogue_keeps_its_thread_and_its_latest_turns():
    turns = [f"第{number}句" for number in range(9)]
    pairs, _ = read_source(save("data", jsonl([turns, turns[:1]])))
    assert {pair.thread_id for pair in pairs} == {text_hash("第0句")}
    assert [list(pairs[at].history) for at in (0, 1, -1)] == [[], turns[:1], turns[3:7]]


def test_a_chat_pairs_each_answer_with_the_question_before_it():
    parts = [{"type": "image_url", "image_url": "x"}, {"type": "text", "text": "带伞吗"}]
    turns = [("user", "天气"), ("assistant", None), ("tool", "雨"), ("assistant", "下雨")]
    turns += [("user", parts), ("assistant", "带"), ("user", "好")]
    pairs, report = read_source(save("data", as_json(chat(*turns), indent=1)))
    assert [pair[:2] for pair in pairs] == [("天气", "下雨"), ("带伞吗", "带")]
    assert list(pairs[1].history) == ["天气", "下雨"]
    assert report["skipped"]["user turns without an answer"] == 1


def test_alpaca_input_follows_the_instruction():
    record = {"instruction": "翻译", "input": "cat", "output": "猫"}
    assert texts(save("data", as_json([record]))) == [("翻译\ncat", "猫")]


def test_yaml_scalars_stay_text():
    content = "conversations:\n- - 666\n  - no\n  - 12:30\n"
    assert texts(save("data", content)) == [("666", "no"), ("no", "12:30")]


def test_parquet_holds_rows_or_dialogues():
    pq.write_table(pa.Table.from_pylist([{"回答": r, "问题": c} for c, r in PAIRS]), "rows")
    pq.write_table(pa.table({"dialog": [list(pair) for pair in PAIRS]}), "dialogues")
    assert texts("rows") == texts("dialogues") == PAIRS


TURN = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(
    lambda text: text == text.strip() and not {"\ufeff", "\ufffd"} & set(text)
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(TURN, min_size=2, max_size=4), min_size=1, max_size=4))
def test_dialogues_survive_json_and_yaml(dialogues):
    expected = [(turns[at], turns[at + 1]) for turns in dialogues for at in range(len(turns) - 1)]
    for content in (
        json.dumps(dialogues),
        jsonl(dialogues),
        yaml.dump({"conversations": dialogues}),
    ):
        assert texts(save("data", content)) == expected


def test_parallel_files_are_matched_by_name_or_by_order():
    posts, replies = save("a.post", lines("{0}\n")), save("a.response", lines("{1}\r\n") + "\n")
    assert texts(posts, replies) == texts(replies, posts) == PAIRS
    assert texts(save("one", lines("{0}\n")), save("two", lines("{1}\n"))) == PAIRS


def test_parallel_files_stay_aligned_past_blank_lines_and_unicode_breaks():
    posts, replies = save("a.src", "一\u2028二\n\n三\n四\n"), save("a.tgt", "甲\n乙\n丙\n丁\n")
    pairs, report = read_source(posts, replies)
    assert [pair[:2] for pair in pairs] == [("一\u2028二", "甲"), ("三", "丙"), ("四", "丁")]
    assert report["examples"] == ["a.src line 2: no context"]


@pytest.mark.parametrize("cap", [None, 1, 2, 5])
def test_parallel_files_of_unequal_length_are_refused(cap):
    with pytest.raises(UserError, match="one has 3 lines but two has 2"):
        texts(save("one", "一\n二\n三\n"), save("two", "甲\n乙\n"), max_pairs=cap)


@pytest.mark.parametrize("cap", [1, 2, 3, 4])
def test_parallel_files_stop_at_the_cap(cap):
    files = save("a.src", "一\n\n三\n四\n"), save("a.tgt", "甲\n乙\n丙\n丁\n")
    assert texts(*files, max_pairs=cap) == [("一", "甲"), ("三", "丙"), ("四", "丁")][:cap]


def test_weibo_crawler_replies_pair_with_the_latest_earlier_comment():
    posts = save("1.csv", "id,bid,正文\n10\t,x,下雪了\n")
    rows = [
        "24,10,乙,回复@甲:是啊",
        "25,10,甲,晚安",
        "21,10,甲,真冷",
        "22,10,甲,好大",
        "26,11,甲,嗯",
    ]
    comments = save("c.csv", "\n".join(["id,weibo_id,user_screen_name,text", *rows]))
    pairs, report = read_source(comments, posts)
    assert pairs[0][:2] == ("好大", "回复@甲:是啊")
    assert list(pairs[0].history) == ["下雪了"]
    assert [pair.context for pair in pairs[1:]] == ["下雪了"] * 3
    assert {pair.thread_id for pair in pairs} == {"10"}
    assert report["skipped"] == {"comments whose post is missing": 1}
    with pytest.raises(UserError, match="both its posts file and its comments"):
        texts(comments)


def test_broken_characters_in_an_export_spoil_only_their_row():
    posts = save("1.csv", "id,bid,正文\n10,x,下雪了\n")
    rows = "id,weibo_id,text\n21,10,真冷\n22,10,好大\n23,10,".encode() + b"\xff\n"
    pairs, report = read_source(posts, save("2.csv", rows), encoding="utf-8")
    assert [pair.response for pair in pairs] == ["真冷", "好大"]
    assert report["malformed"] == 1


def test_mediacrawler_comments_pair_with_their_root():
    posts = save("p.jsonl", jsonl([{"note_id": "10", "content": "下雪了"}]))
    rows = ["21,10,真冷,21", "22,10,多穿点,21", "21,10,真冷,21", "5.1E+15,10,好,"]
    comments = save("c.csv", "\n".join(["comment_id,note_id,content,parent_comment_id", *rows]))
    pairs, report = read_source(posts, comments)
    assert [pair[:2] for pair in pairs] == [("下雪了", "真冷"), ("真冷", "多穿点")]
    assert report["skipped"] == {"repeated rows": 1}
    assert report["examples"][0].startswith("c.csv line 5: an id in exponent form")


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (TSV, "没有回答".encode()),
        (TSV, "多\t了\t一列".encode()),
        (TSV, "坏\t字".encode() + b"\xff"),
        (TSV, b"x\t" + b"y" * 3_000_000),
        (jsonl(PAIRS), b'["cut'),
        (jsonl(PAIRS), b'["half an emoji", "\\ud83d"]'),
        (jsonl(PAIRS), b"[" * 100_000),
        (jsonl(PAIRS), b'{"other": 1}'),
    ],
    ids=["short", "wide", "bytes", "long", "cut", "surrogate", "deep", "keys"],
)
def test_a_malformed_row_is_counted_with_its_line_and_the_rest_is_read(good, bad):
    pairs, report = read_source(save("data", good.encode() + bad + b"\n" + good.encode()))
    assert [pair[:2] for pair in pairs] == PAIRS * 2
    assert report["malformed"] == 1
    assert report["examples"][0].startswith("data line 4: ")


REFUSED = {
    "is empty": b" \n\n",
    "is binary": bytes(range(256)) * 20,
    "mostly malformed": ("context\tresponse\n" + TSV + "没有回答\n" * 4).encode(),
    "holds no pairs": b"context,response\n",
    "truncated": gzip.compress(TSV.encode() * 50)[:-12],
    "not valid JSON after record 2": as_json(PAIRS).encode()[:-3],
    "nested over 32 deep": b"[" * 100_000,
    "not valid YAML at line 3": b"conversations:\n- - a\n\t- b\n",
    "not a whole Parquet": b"PAR1 and no more",
    "not a whole .xlsx": b"PK\x03\x04xl/workbook",
    "Save it as a plain .xlsx": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "web page": b"<!DOCTYPE html>\n<p>Sign in, please</p>\n",
    "two parallel files": "只有\n一列\n".encode(),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_the_cause(cause):
    with pytest.raises(UserError, match=cause) as refusal:
        texts(save("data", REFUSED[cause]))
    assert str(refusal.value).count("\n") < 2


def test_a_file_that_unpacks_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(streams, "ANY_PACKING_BELOW", 2**20)
    with pytest.raises(UserError, match="unpacks to over"):
        texts(save("data", gzip.compress((b"a" * 999 + b"\tb\n") * 2**12)))


@pytest.mark.parametrize("level", range(1, 10))
def test_bzip2_is_read_at_every_level(level):
    assert texts(save("data", bz2.compress(TSV.encode(), level))) == PAIRS


@pytest.mark.parametrize("line", ["", "\r", " \t", ",,"])
def test_a_flood_of_blank_lines_is_refused(line, monkeypatch):
    monkeypatch.setattr(document, "MAX_BLANK", 1000)
    assert texts(save("data", TSV + f"{line}\n" * 1000 * ("," not in line))) == PAIRS
    with pytest.raises(UserError, match="over 1,000 blank lines"):
        texts(save("data.tsv", (TSV + f"{line}\n" * 500) * 5))


def test_blank_lines_between_dialogues_have_no_limit(monkeypatch):
    monkeypatch.setattr(document, "MAX_BLANK", 10)
    assert len(texts(save("data", "在吗\n在\n\n\n" * 100))) == 100


def test_a_flood_of_malformed_rows_is_refused_before_its_end(monkeypatch):
    monkeypatch.setattr(document, "MAX_MALFORMED", 1000)
    with pytest.raises(UserError, match="over 1,000 malformed rows"):
        texts(save("data.tsv", TSV * 200 + "坏行\n" * 2000))


def test_a_huge_json_string_takes_linear_time_and_has_a_limit(monkeypatch):
    def seconds(size):
        name = save("data", as_json([["问", "a" * size], *PAIRS]))
        start = time.process_time()
        assert texts(name) == PAIRS
        return time.process_time() - start

    assert seconds(30_000_000) < 25 * seconds(3_000_000)
    monkeypatch.setattr(nested, "MAX_JSON_VALUE", 2_000_000)
    with pytest.raises(UserError, match="a string of over 2,000,000 characters"):
        texts("data")


def test_a_macintosh_csv_may_have_more_line_feeds_in_its_cells_than_rows():
    content = '问题,回答\r甲,"一\n二\n三"\r乙,"四\n五"\r'
    assert texts(save("mac.csv", content)) == [("甲", "一\n二\n三"), ("乙", "四\n五")]
