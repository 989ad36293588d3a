import csv
import datetime
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from reading import read_source, save, texts

from huiying.storage.errors import UserError

PAIRS = [
    ("几点开门", "九点,周末十点"),
    ("地址", '"老街"5号\n二楼'),
    ("邮编", "010020"),
    ("空值", "NA"),
]
TABLE = [("问题", "回答"), *PAIRS]


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def workbook(*sheets):
    book = Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return book


LAYOUTS = {
    "clean": TABLE,
    "no header": PAIRS,
    "empty rows": [(), TABLE[0], ("", ""), *PAIRS[:2], (), *PAIRS[2:], ("", "")],
    "title": [("门店问答", ""), ("更新", "三月"), (), *TABLE],
    "reordered": [row[::-1] for row in TABLE],
    "extra": [("序号", "问题", "备注", "回答"), *(("1", c, "", r) for c, r in PAIRS)],
    "empty first column": [("", *row) for row in TABLE],
    "english": [(" QUESTION ", "Answer*"), *PAIRS],
    "notes in the header": [("问题（必填）", "答案："), *PAIRS],
    "repeated header": [*TABLE[:3], TABLE[0], *TABLE[3:]],
}


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
def test_a_table_gives_the_same_pairs_however_it_is_saved(rows):
    for delimiter in ",;\t":
        for ending, encoding in [
            ("\n", "gb18030"),
            ("\r", "utf-8"),
            ("\r\n", "utf-8-sig"),
            ("\r\n", "utf-16"),
        ]:
            for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
                text = written(rows, delimiter=delimiter, lineterminator=ending, quoting=quoting)
                assert texts(save("table", text, encoding)) == PAIRS
    workbook(rows).save("table.xlsx")
    assert texts("table.xlsx") == PAIRS


CELL = st.text('好的a1,;|" \n', min_size=1).filter(lambda text: text == text.strip())


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(pairs, delimiter):
    assert texts(save("table", written([TABLE[0], *pairs], delimiter=delimiter))) == pairs


@pytest.mark.parametrize("delimiter", "\t,")
def test_a_stray_quote_swallows_no_rows(delimiter):
    pairs = [('"早起', "很难"), ("吃什么", "面"), ('他说"马上', "还早")]
    text = "".join(delimiter.join(row) + "\n" for row in [TABLE[0], *pairs])
    assert texts(save("table", text)) == pairs


def test_needless_quotes_in_tsv_are_text():
    pairs = [('"在吗"', "在"), ('"早起', "很难"), ("吃什么", '面"')]
    for rows in (pairs[:1], pairs):
        assert texts(save("table", "".join("\t".join(row) + "\n" for row in rows))) == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("question,answer,reply\n一,二,三\n", "'answer', 'reply' could each be the response"),
        ("甲,乙,丙\n一,二,三\n", "Cannot tell which columns"),
        ("回答,分类\n一,二\n", "Cannot tell which columns"),
        ("1\t一\n2\t二\n3\t三\n", "Cannot tell which columns"),
    ],
)
def test_ambiguous_columns_are_refused(content, cause):
    with pytest.raises(UserError, match=cause) as refusal:
        texts(save("table", content))
    assert "_column=NAME" in str(refusal.value)


def test_columns_can_be_named_or_numbered():
    table = save("table", "甲,乙,丙\n一,二,三\n")
    assert texts(table, context_column="丙", response_column="甲") == [("三", "一")]
    assert texts(table, context_column="3", response_column="2") == [("丙", "乙"), ("三", "二")]
    assert texts(save("two", "q,answer,reply\n一,二,三\n"), response_column="Reply") == [
        ("一", "三")
    ]


def test_every_sheet_with_a_header_is_read_and_the_others_are_counted():
    book = workbook([("填写说明",)], TABLE[:3], [TABLE[0], *TABLE[3:]], TABLE)
    book.worksheets[-1].sheet_state = "hidden"
    book.save("faq.xlsx")
    pairs, report = read_source("faq.xlsx")
    assert [pair[:2] for pair in pairs] == PAIRS
    assert sorted(report["skipped"].values()) == [1, 5]


def test_a_merged_answer_serves_each_of_its_questions():
    book = workbook([TABLE[0], ("怎么退", "七天内可退"), ("能退吗",), ("退货",), ("没答案",)])
    book.active.merge_cells("B2:B4")
    book.save("faq.xlsx")
    pairs, report = read_source("faq.xlsx")
    assert [pair.response for pair in pairs] == ["七天内可退"] * 3
    assert report["skipped"] == {"questions without an answer": 1}


def test_typed_cells_read_as_the_sheet_shows_them():
    values = [4008001234, 19.9, datetime.date(2024, 3, 1), datetime.time(9, 30), 0.15]
    book = workbook([TABLE[0], *(("问", value) for value in values)])
    book.active["B6"].number_format = "0%"
    book.save("faq.xlsx")
    shown = ["4008001234", "19.9", "2024-03-01", "9:30:00", "15%"]
    assert [response for _, response in texts("faq.xlsx")] == shown
