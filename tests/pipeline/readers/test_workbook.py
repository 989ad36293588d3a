"""Cells are read as Excel shows them. The expected texts are those of Excel set to Chinese."""

import random
import re
import time
from datetime import datetime, timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table
from reading import read_source, save, texts

from huiying.pipeline.readers.number_formats import format_number

DAY = 45724  # Saturday 8 March 2025
SHOWN = [
    (35, '0"万元"', "35万元"),
    (0.9567, "0.0%", "95.7%"),
    (3.14159, "0.00", "3.14"),
    (1.005, "0.00", "1.01"),
    (1299, '"¥"#,##0.00', "¥1,299.00"),
    (1299, "[$¥-804]#,##0", "¥1,299"),
    (-1234, "#,##0_);[Red]\\(#,##0\\)", "(1,234)"),
    (-2.5, "0.0", "-2.5"),
    (0, '0"元";-0"元";"免费"', "免费"),
    (35000, '[>=10000]0\\.0,"万";0', "3.5万"),
    (350, '[>=10000]0\\.0,"万";0', "350"),
    (10020, "000000", "010020"),
    (4008001234, "000\\-000\\-0000", "400-800-1234"),
    (8.5, 'General"折"', "8.5折"),
    (1391234567812, "General", "1391234567812"),
    (1.5, "# ?/?", "1 1/2"),
    (12345, "0.00E+00", "1.23E+04"),
    (10205, "[DBNum2][$-804]General", "壹万零贰佰零伍"),
    (1.5, "[h]:mm", "36:00"),
    (0.375, "h:mm", "9:00"),
    (0.6, '上午/下午h"时"mm"分"', "下午2时24分"),
    (90 / 86400, "mm:ss", "01:30"),
    (DAY + 0.75, "yyyy/m/d\\ h:mm;@", "2025/3/8 18:00"),
    (DAY, "[$-804]aaaa;@", "星期六"),
    (DAY + 4, '[DBNum1][$-804]yyyy"年"m"月"d"日"', "二〇二五年三月十二日"),
    (DAY, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", "2025年3月8日"),
    (DAY, "d-mmm-yy", "8-Mar-25"),
    ("三楼", '"地点："@', "地点：三楼"),
    ("另议", '0"元"', "另议"),
]


def faq(*rows):
    book = Workbook()
    for row in [("问题", "回答", "分类"), *rows]:
        book.active.append(row)
    return book


def read(book):
    book.save("faq.xlsx")
    pairs, report = read_source("faq.xlsx")
    return [pair.response for pair in pairs], report["skipped"]


def edited(book, member, pattern, replacement):
    book.save("plain.xlsx")
    with ZipFile("plain.xlsx") as plain, ZipFile("faq.xlsx", "w", ZIP_DEFLATED) as changed:
        for name in plain.namelist():
            xml = plain.read(name).decode()
            changed.writestr(name, re.sub(pattern, replacement, xml) if member in name else xml)
    return "faq.xlsx"


def test_cells_are_read_as_shown():
    book = faq(*(("问", value) for value, _, _ in SHOWN))
    for row, (_, code, _) in enumerate(SHOWN, 2):
        book.active.cell(row, 2).number_format = code
    assert read(book)[0] == [shown for _, _, shown in SHOWN]


@pytest.mark.parametrize(
    ("number", "shown"), [(31, "2025年3月8日"), (57, "2025年3月"), (58, "3月8日"), (14, "2025/3/8")]
)
def test_formats_built_into_chinese_excel(number, shown):
    book = faq(("哪天", DAY))
    book.active["B2"].number_format = "0.00"
    name = edited(book, "styles", 'numFmtId="2"', f'numFmtId="{number}"')
    assert texts(name) == [("哪天", shown)]


@pytest.mark.parametrize(("option", "value"), [("epoch", MAC_EPOCH), ("iso_dates", True)])
def test_dates_are_right_however_they_are_stored(option, value):
    book = faq(("哪天", datetime(2025, 3, 8, 9, 30)))
    setattr(book, option, value)
    assert read(book)[0] == ["2025-03-08 9:30:00"]


def test_numbers_and_dates_agree_with_pythons_own_formats():
    rng = random.Random(0)
    for _ in range(500):
        number = rng.uniform(-1, 1) * 10 ** rng.randint(2, 9)
        assert format_number(number, "#,##0.00") == f"{number:,.2f}"
        since = timedelta(seconds=rng.randrange(10**7, 5 * 10**9))
        shown = format_number(since / timedelta(days=1), "yyyy-mm-dd hh:mm:ss")
        assert shown == str(datetime(1899, 12, 30) + since)


def test_no_format_code_raises():
    rng = random.Random(0)
    pieces = [*'0#?.,%/ ;@"\\_*[]hmsdyE+-', "E+", "[h]", "[>1]", "[DBNum1]", "General", "AM/PM"]
    for _ in range(5000):
        code = "".join(rng.choices(pieces, k=rng.randint(0, 8)))
        assert isinstance(format_number(rng.choice([0, -1.5, 0.999, 1e-9, DAY, 1e300]), code), str)


def test_hidden_rows_and_errors_are_skipped_and_counted():
    book = faq(("一", "旧价"), ("二", "#N/A"), ("#REF!", "丙"), ("四", "丁", "#DIV/0!"))
    book.active.row_dimensions[2].hidden = True
    assert read(book) == (["丁"], {"hidden rows": 1, "rows with a spreadsheet error": 2})
    assert texts(save("faq.csv", "问题,回答\n二,#N/A\n四,丁\n")) == [("四", "丁")]


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(("ticked", "expected"), [(["售后"], ["甲", "乙"]), ([], ["甲"])])
def test_a_row_that_only_a_filter_hides_is_kept(as_table, ticked, expected):
    book = faq(("一", "甲", "售后"), ("二", "乙", "价格"), ("三", "丙", "售后"), ("四", "丁"))
    sheet, chosen = book.active, AutoFilter(ref="A1:C4")
    if ticked:
        chosen.add_filter_column(2, ticked)
    if as_table:
        sheet.add_table(table := Table(displayName="faq", ref="A1:C4"))
        table.autoFilter = chosen
    else:
        sheet.auto_filter = chosen
    for row in (3, 4, 5):
        sheet.row_dimensions[row].hidden = True
    assert read(book) == (expected, {"hidden rows": 4 - len(expected)})


def test_empty_styled_rows_cost_far_less_than_full_ones():
    def seconds(value):
        cells = "".join(f'<c r="{column}{{0}}" s="0"{value}' for column in "ABCDE")
        rows = "".join(f'<row r="{n}">{cells.format(n)}</row>' for n in range(3, 20_000))
        name = edited(faq(("几点", "九点")), "sheet1", "</sheetData>", f"{rows}</sheetData>")
        start = time.process_time()
        assert texts(name)[0] == ("几点", "九点")
        return time.process_time() - start

    assert seconds("><v>1</v></c>") > 8 * seconds("/>")


def test_an_advanced_filter_hides_nothing_from_the_bot():
    book = faq(("一", "甲"))
    book.active.row_dimensions[2].hidden = book.active.sheet_properties.filterMode = True
    assert read(book) == (["甲"], {})
