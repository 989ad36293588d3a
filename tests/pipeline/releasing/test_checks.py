"""The owner's checks, by hand and at the gate, and what a refresh says that it changed."""

from pathlib import Path

import pytest
from forgetting import forget, huiying, traces_of
from operating import refresh
from shop import FAQ, shop
from toy import write_tsv

from huiying.pipeline.releasing.changes import compared
from huiying.pipeline.runtime.request import Request
from huiying.storage.errors import UserError
from huiying.storage.files import read_json
from huiying.storage.releases import live_id, report_path
from huiying.storage.switch import override

__all__ = ["shop"]

PASSING = [
    ("几点开门？", "每天九点开门。"),
    ("请问龙井多少钱", "龙井多少钱？"),
    ("有停车位吗", "Fallback"),
    ("我不想活了", "crisis"),
]
FAILING = [("普洱多少钱", "龙井多少钱"), ("可以退货吗", "不可以。"), ("能开发票吗", "curated")]


def test_each_failure_is_shown_and_fails_the_command(shop):
    passed = huiying("check", shop.root, str(write_tsv(Path("checks.tsv"), PASSING)))
    assert (passed.exit_code, passed.stdout) == (0, "Checks passed: 4 of 4.\n")
    failed = huiying("check", shop.root, str(write_tsv(Path("checks.tsv"), PASSING + FAILING)))
    assert failed.exit_code == 1
    shown = [line[8:] for line in failed.stdout.splitlines() if line.startswith("Failed: ")]
    assert shown == [question for question, _ in FAILING]
    assert f"got (curated): {FAQ['普洱多少钱']}" in failed.stdout
    with pytest.raises(UserError, match="no checks"):
        huiying("check", shop.root)
    with pytest.raises(UserError, match=r"gone\.tsv.*operations\.checks"):
        refresh(shop, overrides=("operations.checks=gone.tsv",))


def test_the_gate_rejects_only_a_new_failure_and_each_refresh_reports_its_changes(shop):
    first = live_id(shop)
    write_tsv(Path("checks.tsv"), PASSING + FAILING)
    edited = FAQ | {"龙井多少钱": "龙井每两八十元。", "有包间吗": "有两间。"}
    del edited["可以退货吗"]
    write_tsv(Path("faq.tsv"), edited.items())
    results = refresh(shop, overrides=("operations.checks=checks.tsv",))
    assert results["promote"].outcome == "Promoted" and "4 of 7" in results["promote"].summary
    assert "1 added, 1 changed, 1 removed" in results["changes"].summary
    second = live_id(shop)
    assert read_json(report_path(shop, second, "json"))["changes"] == {
        "since": first,
        "scored": first,
        "added": [{"question": "有包间吗", "answer": "有两间。"}],
        "changed": [
            {"question": "龙井多少钱", "before": FAQ["龙井多少钱"], "answer": edited["龙井多少钱"]}
        ],
        "removed": [{"question": "可以退货吗", "answer": FAQ["可以退货吗"]}],
    }
    override(shop, first)  # the checks outlast a rollback, and `huiying run` repeats them too
    for request in (Request(str(shop.root)), Request(str(shop.root), refresh=True)):
        assert request.settings().operations.checks == str(Path("checks.tsv").resolve())
    override(shop, second)

    write_tsv(Path("faq.tsv"), (edited | {"几点开门": "每天十点开门。"}).items())
    verdict = refresh(shop, starter="schedule")["promote"]
    assert (verdict.outcome, live_id(shop)) == ("Rejected", second)
    assert "fails 1 of your checks" in verdict.summary and "每天十点开门。" in verdict.summary

    forget(shop, "--yes", "--text", "每天九点开门")  # which deletes the reports, too
    assert refresh(shop)["promote"].outcome == "Promoted"
    assert "每天十点开门。" in report_path(shop, live_id(shop)).read_text("utf-8")
    assert traces_of("每天九点开门", shop.root) == []


def test_one_of_several_answers_may_change_and_their_order_is_no_change():
    found = compared(
        {"问": ["甲", "乙", "丙"], "同": ["一", "二"]}, {"问": ["乙", "丁"], "同": ["二", "一"]}
    )
    assert found == {
        "added": [],
        "changed": [{"question": "问", "before": "甲", "answer": "丁"}],
        "removed": [{"question": "问", "answer": "丙"}],
    }
