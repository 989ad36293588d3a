"""Files that lose their rows or have a column sorted, where no score would show it."""

import pytest
from operating import gated, refresh, rerun
from toy import toy_pairs, write_tsv

from huiying.storage.releases import live_id
from huiying.storage.switch import override

__all__ = ["gated"]

SMALL = toy_pairs(300)
SHEET = [(f"{number}号柜台办什么", f"办第{number}类业务") for number in range(12)]
OTHER = [(f"{number}路车开到几点", f"开到{number}点") for number in range(4)]


def shifted(pairs):
    questions, replies = zip(*pairs, strict=True)
    return list(zip(questions, replies[1:] + replies[:1], strict=True))


@pytest.fixture
def small(gated, tmp_path):
    """A live release of 300 pairs that holds none out. Gives a function to change its corpus."""
    results = rerun(gated, write_tsv(tmp_path / "small.tsv", SMALL), until="release")
    override(gated, results["release"].path.name)

    def change(name, pairs):
        return refresh(gated, corpus=(str(write_tsv(tmp_path / name, pairs)),))["promote"]

    return change


@pytest.fixture
def sheets(gated, tmp_path):
    """A live release with `SHEET` beside its corpus. Gives a function to name other sheets."""

    def change(corpus=(), starter="command", **files):
        paths = [str(write_tsv(tmp_path / f"{name}.tsv", rows)) for name, rows in files.items()]
        return refresh(gated, corpus=corpus, curated=tuple(paths), starter=starter)["promote"]

    assert change(faq=SHEET).outcome == "Promoted"
    return change


def test_a_small_corpus_is_guarded_too(small):
    assert "small.tsv went from 300 pairs to 100" in small("small.tsv", SMALL[:100]).summary
    assert small("renamed.tsv", SMALL[:100]).outcome == "Rejected"
    assert "the reply of another row" in small("small.tsv", shifted(SMALL)).summary
    assert small("small.tsv", SMALL[:200]).outcome == "Promoted"
    assert small("another.tsv", toy_pairs(350)[300:]).outcome == "Promoted"


def test_a_sheet_beside_a_large_corpus_is_guarded(gated, sheets):
    live = live_id(gated)
    assert "faq.tsv went from 12 pairs to 5" in sheets(faq=SHEET[:5]).summary
    assert "the reply of another row" in sheets(faq=shifted(SHEET)).summary
    assert sheets(copy=SHEET[:5]).outcome == "Rejected"
    assert sheets(other=OTHER, starter="schedule").outcome == "Rejected"
    assert live_id(gated) == live


def test_a_sheet_may_be_divided_reworded_or_left_out(sheets):
    assert sheets(faq=SHEET[:2], rest=SHEET[2:]).outcome == "Promoted"
    reworded = [(f"请问{question}", f"这里{answer}") for question, answer in SHEET[2:]]
    assert sheets(faq=SHEET[:2], rest=reworded).outcome == "Promoted"
    assert sheets(faq=SHEET[:2]).outcome == "Promoted"


def test_a_sheet_alone_is_guarded_and_its_owner_can_cut_it_to_one_row(gated, sheets):
    assert sheets(corpus=("none",), faq=SHEET).outcome == "Promoted"
    verdict = sheets(faq=SHEET[:1])
    assert verdict.outcome == "Rejected"
    override(gated, verdict.summary.rpartition("huiying promote ")[2])
    assert refresh(gated, starter="schedule")["promote"].outcome == "Unchanged"
    assert sheets(faq=OTHER[:1]).outcome == "Promoted"
