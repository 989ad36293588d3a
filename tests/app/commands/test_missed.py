"""The owner's loop: serve, see what was missed, fill in the sheet, and refresh."""

import json
from pathlib import Path

import pytest
from forgetting import forget, huiying, traces_of
from openpyxl import load_workbook
from operating import refresh
from serving import official, said, serving, wait_until
from shop import FAQ, shop

from huiying.app.commands.serve import missed_days
from huiying.chat import Bot
from huiying.chat.missed import leaders_of
from huiying.chat.triage.reading import TriageModels
from huiying.pipeline.runtime.request import Request
from huiying.storage.errors import UserError
from huiying.storage.missed import MissedLog
from huiying.storage.releases import live_id, open_release
from huiying.storage.workspace import Workspace

__all__ = ["shop"]

PARKING = ["有停车位吗", "有停车位吗？", "请问有没有停车位"]
FORMULA = "=1+1 可以开发票吗"


def ask(client, text, **fields):
    return client.chat.completions.create(**said(text, **fields))


def listed(workspace):
    lines = huiying("missed", workspace.root, "--json").stdout.splitlines()
    return [(group["count"], group["wordings"][0]) for group in map(json.loads, lines)]


def test_missed_questions_are_exported_filled_in_and_answered_with_no_restart(shop):
    with serving(shop, missed_days=missed_days(shop)) as server:
        client = official(server)
        for text in (FORMULA, *PARKING, "几点开门", "我不想活了", "[CQ:at,qq=1]"):
            ask(client, f"[张三/12:01]: {text}")
        wait_until(lambda: len(MissedLog(shop).read()) == 6)
        assert shop.missed not in traces_of("不想活", shop.root) + traces_of("张三", shop.root)
        result = huiying("missed", shop.root, "--output", "missed.xlsx")
        assert "crisis reply: 1." in result.stderr
        assert result.stderr.endswith("--add-curated missed.xlsx\n")
        book = load_workbook("missed.xlsx")
        assert [row[3].value for row in book.active] == ["次数", "3", "1"]
        assert (book.active["A3"].value, book.active["A3"].data_type) == (FORMULA, "s")
        book.active["B2"] = "门口可以停车。"
        book.save("missed.xlsx")
        filled = Path("missed.xlsx").read_bytes()
        with pytest.raises(UserError, match=r"your answers.*missed-2\.xlsx"):
            huiying("missed", shop.root, "--output", "missed.xlsx")
        assert Path("missed.xlsx").read_bytes() == filled
        both = (*shop.saved_sources().curated, str(Path("missed.xlsx").resolve()))
        assert Request(str(shop.root), curated=("missed.xlsx",)).sources().curated == both
        refresh(shop, add_curated=("missed.xlsx",))
        wait_until(lambda: server.get("/health").json()["release"] == live_id(shop))
        for question, answer in (FAQ | dict.fromkeys(PARKING, "门口可以停车。")).items():
            assert ask(client, question).choices[0].message.content == answer
        assert "门口可以停车。" in server.get("/report").text
    assert listed(shop) == [(1, FORMULA)]
    assert refresh(shop)["promote"].outcome == "Unchanged"  # both files are remembered


def test_forget_reaches_the_log_of_a_running_server(shop):
    with serving(shop, missed_days=1) as server:
        for step in ("before", "after"):
            for text in ("端木蕻良的订单发货了吗", PARKING[0]):
                server.post("/reply", json={"query": text})
            if step == "before":
                wait_until(lambda: len(MissedLog(shop).read()) == 2)
                assert traces_of("端木蕻良", shop.root) == [shop.missed]
                assert "that hold it: 1." in forget(shop, "--text", "端木蕻良").stderr
    assert traces_of("端木蕻良", shop.root) == []
    assert listed(shop) == [(2, PARKING[0])]


def test_a_front_end_gets_plain_answers_the_source_and_silence(shop):
    refresh(shop, overrides=("chat.silent_fallback=true",))
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 10**7}}
    reminder = {"type": "text", "text": "<system_reminder>User ID: 1</system_reminder>"}
    with serving(shop) as server:
        client = official(server)
        for parts in ([picture], [reminder]):
            answer = ask(client, [{"type": "text", "text": "@小助手 几点开门"}, *parts])
            assert answer.choices[0].message.content == FAQ["几点开门"]
            assert (answer.source, answer.confidence, answer.suggestions) == ("curated", 1, [])
        offer = ask(client, "多少钱")
        with client.chat.completions.stream(**said("多少钱")) as stream:
            streamed = stream.get_final_completion()
        for one in (offer, streamed, *ask(client, "多少钱", stream=True)):
            assert set(one.suggestions) == {"龙井多少钱", "普洱多少钱"}
            assert (one.source, one.confidence) == ("suggestion", pytest.approx(offer.confidence))
        turns = [
            {"role": "user", "content": "[CQ:at,qq=1] 多少钱"},
            {"role": "assistant", "content": f"[You/12:01]: {offer.choices[0].message.content}"},
            {"role": "user", "content": [{"type": "text", "text": "[张三/12:02]: 2"}, reminder]},
        ]
        assert (
            ask(client, "", messages=turns).choices[0].message.content
            == (FAQ[offer.suggestions[1]])
        )
        silent = ask(client, PARKING[0])
        assert (silent.source, silent.choices[0].message.content) == ("fallback", "")
        assert not any(c.choices[0].delta.content for c in ask(client, PARKING[0], stream=True))
    with pytest.raises(UserError, match="--keep-missed"):  # nothing is kept unasked
        huiying("missed", shop.root)


def test_other_wordings_are_grouped_but_opposites_and_look_alikes_are_not(shop):
    questions = [
        ["怎么开通自动续费", "如何开通自动续费", "请问自动续费怎么开通呀"],
        ["怎么取消自动续费"],
        ["周六营业吗", "星期六营业吗"],
        ["周日营业吗"],
        ["周六不营业吗"],
        ["毛峰多少钱"],
        ["铁观音多少钱"],
        ["买3斤有优惠吗"],
        ["买5斤有优惠吗"],
        ["能发到新疆吗"],
        ["能发到西藏吗"],
    ]
    texts = [text for group in questions for text in group]
    leaders = leaders_of(texts, TriageModels.of(Bot.load(shop.root).assets))
    assert [texts[at] for at in leaders] == [group[0] for group in questions for _ in group]


def test_nothing_is_kept_in_a_releases_own_folder(shop):
    with pytest.raises(UserError, match="release's own folder"):
        missed_days(Workspace.at(open_release(shop).path))
