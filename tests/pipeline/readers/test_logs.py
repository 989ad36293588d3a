"""Chat logs: one conversation, written in each layout, must give the same pairs."""

import csv
import io
import json
import random
import tracemalloc
from datetime import datetime, timedelta
from itertools import groupby, pairwise

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import read_source, read_stage, save, stored, texts

from huiying.pipeline.readers import document
from huiying.pipeline.readers.sources import find_sources
from huiying.settings.read import ReadSettings
from huiying.storage.errors import UserError

ACCOUNTS = {"陈青": "31415926", "Lu Yao": "27182818"}
START = datetime(2025, 2, 1, 23, 40)
EXCEL_EPOCH = datetime(1899, 12, 30)
CHAT = [  # across midnight, on a date whose day and month could be swapped
    (START + timedelta(minutes=minutes), name, text)
    for minutes, name, text in [
        (0, "陈青", "睡了吗"),
        (19, "Lu Yao", "还没"),
        (19, "Lu Yao", "[图片]"),
        (21, "Lu Yao", "在看书"),
        (50, "陈青", "提醒你：早点睡"),
        (80, "Lu Yao", "晚安"),
        (735, "陈青", "吃饭去"),
        (745, "Lu Yao", "走"),
    ]
]
PAIRS = [("睡了吗", "还没 在看书"), ("还没 在看书", "提醒你：早点睡"), ("吃饭去", "走")]


def lines(pattern, chat=CHAT):
    def fields(time):
        half = {0: "凌晨", 11: "上午", 12: "中午", 23: "晚上"}.get(time.hour, "凌晨")
        return {"t": time, "half": half, "h": time.hour % 12 or 12}

    return "".join(
        pattern.format(n=name, id=ACCOUNTS[name], x=text, **fields(time))
        for time, name, text in chat
    )


def rows(header, row):
    return [header.split(), *(row(time, name, text) for time, name, text in CHAT)]


def table(cells, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(cells)
    return out.getvalue()


def telegram(chat):
    messages = [{"id": 0, "type": "service", "actor": "陈青", "action": "pin_message", "text": ""}]
    for time, name, text in chat:
        pieces = [{"type": "mention", "text": "@chenqing"}, {"type": "bold", "text": text}]
        messages.append(
            {"type": "message", "date": time.isoformat(), "from": name}
            | {"from_id": f"user{ACCOUNTS[name]}", "text": pieces, "text_entities": pieces}
            | {"reactions": [{"recent": [{"from": "陈青", "text": "赞"}]}]}
        )
    return {"name": "陈青", "type": "personal_chat", "messages": messages}


MEMOTRACE = rows(
    "消息ID 类型 发送人 时间 内容 备注 昵称 更多信息",
    lambda t, n, x: [
        1,
        *(("图片", n, t, "a.jpg") if "[" in x else ("文本", n, t, x)),
        n,
        n,
        "more",
    ],
)
RECORDS = [{"time": f"{t}", "sender": {"name": n}, "content": x} for t, n, x in CHAT]
CONTACTS = {"list": [{"first_name": "陈青" * 50}] * 3000}
LAYOUTS = {
    "qq group": lines("{t:%Y-%m-%d} {t.hour}:{t:%M:%S} 【群主】{n}({id})\n{x}\n\n"),
    "qq with new names": lines("{t} {n}{t:%M}<{id}@qq.com>\n{x}\n\n"),
    "qq friend": lines("{t:%Y/%m/%d} 星期六 {half} {h}:{t:%M:%S} {n}\n{x}\n"),
    "qq copied": lines("{n}({id})  {t:%Y/%m/%d %H:%M:%S}\n{x}\n\n"),
    "android us": lines("{t.month}/{t.day}/{t:%y}, {h}:{t:%M}\u202f{t:%p} - {n}: {x}\n"),
    "android uk": lines("{t:%d/%m/%Y, %H:%M} - {n}: {x}\n"),
    "android zh": lines("{t:%Y/%m/%d} {half}{h}:{t:%M} - {n}: {x}\n"),
    "ios de": lines("[{t:%d.%m.%y, %H:%M:%S}] {n}: {x}\n"),
    "ios fi": lines("[{t:%d.%m.%Y klo %H.%M.%S}] {n}: {x}\n"),
    "ios hk": lines("[{t.day}/{t.month}/{t.year} {half}{h}:{t:%M:%S}] ~\u202f{n}：{x}\n"),
    "ios us": lines("[{t:%m/%d/%y, %I:%M:%S %p}] {n}: {x}\n"),
    "timed script": lines("{n} ({t}):{x}\n"),
    "memotrace": table(MEMOTRACE),
    "titled": table([["聊天记录"], [], *MEMOTRACE], ";"),
    "wechat database": table(
        rows(
            "type isSend createTime talker content",
            lambda t, n, x: [
                3 if "[" in x else 1,
                +(n == "陈青"),
                int(t.timestamp() * 1000),
                "w",
                x,
            ],
        ),
        "\t",
    ),
    "date and time": table(
        rows("日期 时间 昵称 内容", lambda t, n, x: [f"{t:%Y年%m月%d日}", f"{t:%H:%M}", n, x])
    ),
    "spreadsheet days": table(
        rows("time from text", lambda t, n, x: [(t - EXCEL_EPOCH) / timedelta(days=1), n, x])
    ),
    "compact times": table(rows("time from text", lambda t, n, x: [f"{t:%Y%m%d%H%M%S}", n, x])),
    "telegram chat": json.dumps(telegram(CHAT), indent=1),
    "telegram account": json.dumps(
        {"about": "", "contacts": CONTACTS, "chats": {"list": [telegram(CHAT)]}}
    ),
    "json records": json.dumps(RECORDS),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("gb18030", "\r\n"), ("utf-16", "\r")]
)
def test_every_layout_gives_the_same_pairs_and_no_names(content, encoding, end):
    pairs, report = read_source(save("陈青(31415926).txt", content.replace("\n", end), encoding))
    assert [pair[:2] for pair in pairs] == PAIRS
    assert [list(pair.history) for pair in pairs] == [[], ["睡了吗"], []]
    assert pairs[0].thread_id == pairs[1].thread_id != pairs[2].thread_id
    assert report["skipped"]["media and empty messages"] == 1
    assert not any(secret in repr(pairs) for both in ACCOUNTS.items() for secret in both)


def test_a_log_may_be_a_workbook_or_parquet():
    book = openpyxl.Workbook()
    for row in MEMOTRACE:
        book.active.append(row)
    book.create_sheet("成员信息").append(["wxid_chenqing", "陈青"])
    book.save("chat.xlsx")
    pq.write_table(pa.Table.from_pylist(RECORDS), "chat.parquet")
    assert texts("chat.xlsx") == texts("chat.parquet") == PAIRS


@pytest.mark.parametrize("seed", range(5))
def test_pairs_are_neighbouring_runs_within_half_an_hour(seed):
    rng, time, sittings = random.Random(seed), START, [[]]
    for number in range(300):
        pause = rng.choice([0, 1, 1799, 1799, 1800, 90_000])
        time += timedelta(seconds=pause)
        sittings += [[]] * (pause >= 1800)
        sittings[-1].append((time, rng.choice(list(ACCOUNTS)), f"第{number}句"))
    expected = []
    for sitting in sittings:
        runs = groupby(sitting, lambda message: message[1])
        expected += pairwise(" ".join(text for *_, text in run) for _, run in runs)
    chat = [message for sitting in sittings for message in sitting]
    assert texts(save("log", lines("[{t:%d/%m/%y, %H:%M:%S}] {n}: {x}\n", chat))) == expected


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        *((notice, "") for notice in ["<Media omitted>", "<省略影音内容>", "<Médias omis>"]),
        *((notice, "") for notice in ["\u200eBild weggelassen", "圖片已略去", "[文件]陈青.pdf"]),
        *(
            (notice, "")
            for notice in ["This message was deleted", "这条消息已删除", "[表情][图片]"]
        ),
        ("![图片](http://127.0.0.1/1.jpg)", ""),
        ("\u200ePOLL:\n几点\n\u200eOPTION: 八点 (1 vote)", ""),
        ("看这个 \u200e<attached: 001-PHOTO.jpg>", "看这个"),
        ("> 陈青(wxid_c) 23:40:00\n> 几点\n八点", "八点"),
        ("陈青撤回了一条消息", ""),
        ("合同.pdf • 2 pages \u200edocument omitted", ""),
        ("IMG-20250201-WA0001.jpg (file attached)\n看这个", "看这个"),
        ("好的 <This message was edited>", "好的"),
        ("第一行\n\n时间: 明天", "第一行\n\n时间: 明天"),
        ("[图片]好看吗[微笑]", "好看吗[微笑]"),
        ("@陈 青\u2005来吗", "来吗"),
        ("@\u2068Lu Yao\u2069 来吗", "来吗"),
        ("「陈青：几点」\n- - - - - - - -\n八点", "八点"),
        ("八点\n引用：陈青：几点", "八点"),
        *((text, text) for text in ["图片发我", "<三体>", "我拍了拍他的肩", "文件已发"]),
    ],
)
def test_only_the_writers_own_words_are_kept(written, kept):
    chat = [(START, "陈青", "在吗"), (START, "Lu Yao", written), (START, "Lu Yao", "在")]
    log = save("log", lines("{t:%Y/%m/%d %H:%M} - {n}: {x}\n", chat))
    assert texts(log) == [("在吗", f"{kept} 在".strip())]


def test_no_pair_joins_two_conversations():
    first, second = CHAT[:2], CHAT[-2:]
    second = [(START, name, text) for _, name, text in second]
    rule = "=" * 64
    qq = "".join(
        f"{rule}\n消息分组:好友\n{rule}\n消息对象:陈青\n{rule}\n\n"
        + lines("{t} {n}\n{x}\n\n", chat)
        for chat in (first, second)
    )
    talks = [[{"speaker": n, "utterance": x} for _, n, x in chat] for chat in (first, second)]
    wechat = "talker,isSend,content\n甲,0,睡了吗\n甲,1,还没\n乙,0,吃饭去\n乙,1,走\n"
    for content in (
        qq,
        wechat,
        "dialogue_id,utterance\n1,睡了吗\n1,还没\n2,吃饭去\n2,走\n",
        json.dumps({"chats": {"list": [telegram(first), telegram(second)]}}),
        json.dumps(talks),
        "\n".join(json.dumps({"id": 1, "dialog": talk}) for talk in talks),
        "甲：睡了吗\n乙：还没\n\n甲：吃饭去\n乙：走\n",
        "第一幕\n\n时间：夜\n\n甲：睡了吗\n\n乙（小声）：还没\n\n"
        "第二幕\n\n甲: (起身)吃饭去\n\n乙:\n走\n",
    ):
        assert texts(save("log", content)) == [("睡了吗", "还没"), ("吃饭去", "走")], content


def test_the_parts_of_a_file_of_dialogues_stay_apart():
    def talk(part):
        return [{"messages": [{"message": f"{part}问"}, {"message": f"{part}答"}]}]

    file = save("kd.json", json.dumps({part: talk(part) for part in ("train", "test")}))
    result = read_stage(file)
    assert [[pair.response for pair in stored(result, role)] for role in ("corpus", "test")] == [
        ["train答"],
        ["test答"],
    ]


@pytest.mark.parametrize("opening", ["", "WEBVTT\n\n"])
def test_subtitles_lose_their_tags_sounds_and_translation(opening):
    shown = [
        "{\\an8}<i>你去哪儿</i>\nWhere to?",
        "（门响）\n(door)",
        '<font color="#fff">- 车站\n- 我送你</font>\n- Station\n- I will drive',
        "记住：不用了\n我走路\nNo need",
        "110",
    ]
    cues = (f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{s}\n\n" for n, s in enumerate(shown, 1))
    turns = ["你去哪儿", "车站", "我送你", "记住：不用了 我走路", "110"]
    assert texts(save("film", opening + "".join(cues))) == list(pairwise(turns))
    events = ("Dialogue: 0,0:00:01.00,0:00:02.00,Default,陈青,0,0,0,," + s for s in shown)
    ass = "[Script Info]\n\n[Events]\n" + "\n".join(s.replace("\n", "\\N") for s in events)
    assert texts(save("film", ass)) == list(pairwise(turns))


def test_a_log_that_quotes_an_faq_is_still_a_log():
    chat = [(START, "陈青", "问：几点\n答：八点"), (START, "Lu Yao", "好")]
    assert texts(save("log", lines("{t} {n}({id})\n{x}\n\n", chat))) == [(chat[0][2], "好")]


@pytest.mark.parametrize(
    ("layout", "speaker"),
    [
        ("qq group", "陈青"),
        ("qq group", "31415926"),
        ("ios hk", "陈青"),
        ("telegram chat", "陈青"),
        ("wechat database", "me"),
    ],
)
def test_one_speakers_replies_are_kept_with_their_history(layout, speaker):
    pairs, report = read_source(save("log", LAYOUTS[layout]), speaker=speaker)
    assert [(*pair[:2], list(pair.history)) for pair in pairs] == [(*PAIRS[1], ["睡了吗"])]
    assert report["skipped"]["replies of other speakers"] == 2


def test_the_speaker_must_be_in_one_of_the_logs():
    files = save("a.txt", LAYOUTS["qq group"]), save("b.txt", "甲：在吗\n乙：在\n")
    assert len(stored(read_stage(*files, overrides=["read.speaker=31415926"]))) == 1
    with pytest.raises(UserError, match="has the speaker"):
        read_stage(*files, overrides=["read.speaker=陈清"])


def test_a_log_with_its_newest_message_first_is_refused():
    with pytest.raises(UserError, match="newest message first"):
        texts(save("log.csv", table([MEMOTRACE[0], *MEMOTRACE[:0:-1]])))
    with pytest.raises(UserError, match="newest message first"):
        texts(save("log.json", json.dumps({"messages": RECORDS[::-1]})))


def test_records_of_pairs_are_no_log_though_they_hold_messages():
    earlier = [{"speaker": "甲", "text": "你好"}, {"speaker": "乙", "text": "您好"}]
    record = {"sources": earlier, "question": "在吗", "answer": "在"}
    for content in (json.dumps([record] * 2), "\n".join([json.dumps(record)] * 2)):
        assert texts(save("pairs", content)) == [("在吗", "在")] * 2


@pytest.mark.parametrize(
    "content",
    [
        "[00:01.20]天黑了\n[00:03.50]灯亮了\n\n[00:07.00]你走了\n[00:09.10]我醒了\n",
        "陈青 10:02\n在吗\n\n陆遥 10:03\n在\n",
        "　　天黑了。\n　　他走了。\n\n　　灯亮了。\n　　她醒了。\n",
        "第一段只有一行\n\n第二段也是\n\n第三段\n有两行\n",
        "姓名：陈青\n年龄：三十\n\n姓名：陆遥\n年龄：二十\n",
        "import os\nx = 1\n\ndef main():\n    pass\n",
        "2025-02-01 10:00:00 - INFO: started\n2025-02-01 10:00:01 - ERROR: stopped\n",
    ],
)
def test_text_that_is_no_dialogue_is_refused_with_its_first_line(content):
    with pytest.raises(UserError, match="Cannot tell the format") as refusal:
        texts(save("text.txt", content))
    assert content.split("\n")[0].strip() in str(refusal.value)
    assert "--format" in str(refusal.value)
    assert texts("text.txt", format="chitchat")


def test_a_table_of_reviews_is_no_log():
    reviews = "昵称,时间,内容\n" + "".join(
        f"买家{n},2025-02-01 10:0{n},很好{n}\n" for n in range(6)
    )
    with pytest.raises(UserError, match="which columns"):
        texts(save("reviews.csv", reviews))


def test_chitchat_may_have_a_colon_a_time_or_a_number_here_and_there():
    turns = ["几点见", "8:30吧", "我说：别迟到", "666", "#周末# 真好", "注意：带伞", "ok", "好"]
    content = "\n".join(turns[:4]) + "\n\n" + "\n".join(turns[4:])
    assert texts(save("chat.txt", content)) == [*pairwise(turns[:4]), *pairwise(turns[4:])]


def test_the_summary_shows_the_first_pair_without_personal_data():
    sheet = save("faq.csv", "问题,回答\n怎么联系,打13812345678\n几点开门,九点\n")
    result = read_stage(save("log.txt", LAYOUTS["qq group"]), curated=[sheet])
    assert "first pair: 睡了吗 → 还没 在看书" in result.summary
    assert "first pair: 怎么联系 → 打" in result.summary
    assert "1381234" not in result.summary
    assert "睡了吗" not in repr(result.tables)  # these go to Prefect


@pytest.mark.parametrize(
    "write",
    [lambda chat: lines("{t} {n}\n{x}\n\n", chat), lambda chat: json.dumps(telegram(chat))],
    ids=["qq", "telegram"],
)
def test_memory_does_not_grow_with_a_log(write, monkeypatch):
    monkeypatch.setattr(document, "HEAD_BYTES", 2**12)

    def peak(count):
        chat = [(START, list(ACCOUNTS)[n % 2], f"{n}" + "长" * 500) for n in range(count)]
        (source,), _ = find_sources([save("log", write(chat))], ReadSettings())
        tracemalloc.start()
        try:
            assert sum(1 for _ in source.pairs()) == count - 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2000) < peak(200) + 300_000
