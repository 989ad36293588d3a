from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from huiying.pipeline.experiments.agreement import exact_agreement, ordinal_alpha
from huiying.pipeline.experiments.ratings import RATING, rating_tables, read_key, write_rating_sheet
from huiying.pipeline.experiments.sheets import read_records
from huiying.storage.errors import UserError

QUERIES = [f"问题{n}" for n in range(40)]
REPLIES = {
    "ours": ["=1+1", *(f"好{n}" for n in range(39))],
    "theirs": ["=1+1", *(f"差{n}" for n in range(39))],
}


def test_alpha_is_that_of_krippendorffs_worked_example():
    """From "Computing Krippendorff's Alpha-Reliability" (2011)."""
    raters = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    marks = np.array([[np.nan if c == "." else int(c) for c in row] for row in raters])
    assert ordinal_alpha(marks) == pytest.approx(0.815, abs=5e-4)
    assert exact_agreement(marks) == pytest.approx(32 / 40)
    assert ordinal_alpha(marks[:1]) is exact_agreement(marks[:1]) is None


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_is_blind_and_reads_back_in_any_order(suffix):
    write_rating_sheet(QUERIES, REPLIES, {"ours": list(range(40))}, sheet := Path(f"sheet{suffix}"))
    rows = pd.DataFrame(read_records(sheet))
    said = rows["reply 回复"]
    assert sorted(said) == sorted({*REPLIES["ours"], *REPLIES["theirs"]})
    assert "ours" not in rows.to_csv() and list(rows["query 消息"].unique()) != QUERIES
    assert 10 < rows.drop_duplicates("query 消息")["reply 回复"].str.contains("好").sum() < 30
    rows[RATING.lower()] = said.str[0].map({"好": "2", "差": "0", "=": "1"})
    rows.sample(frac=1, random_state=0).to_csv("one.csv", index=False, encoding="gb18030")
    rows[:50].to_excel("two.xlsx", index=False)
    key = read_key(Path("sheet.key.json"))
    tables = rating_tables(key, [Path("one.csv"), Path("two.xlsx")])
    ours, theirs = tables["ratings"].rows
    assert ours["Rated 2"].startswith("97.5%") and theirs["Minus the first"].startswith("▼ -1.95")
    assert list(tables["agreement"].rows[0].values()) == ["2", "50", "100.0%", "1.000"]
    for column, cell, message in ((RATING.lower(), "5", "Give 0, 1"), ("id", "r0", "key lacks")):
        rows.assign(**{column: cell}).to_csv("bad.csv", index=False)
        with pytest.raises(UserError, match=message):
            rating_tables(key, [Path("bad.csv")])
