"""FAQs as their owners and other tools write them."""

import csv
import io
import json
import random

import pytest
from openpyxl import Workbook
from reading import read_stage, save

from huiying.pipeline.readers.sources import find_sources
from huiying.settings.read import ReadSettings
from huiying.storage.errors import UserError

HOURS, RETURNS = "九点开门。", "两步：\n1. 填表\n2. 寄回\n\n见 https://shop.example/a?b=1#c"
PAIRS = [("几点开门？", HOURS), ("怎么退货？", RETURNS)]
SEVERAL = [("几点开门？", HOURS), ("营业时间", HOURS), ("早上开吗", HOURS), PAIRS[1]]


def read(*names, curated=True):
    (source,), _ = find_sources(names, ReadSettings(), curated=curated)
    return [pair[:2] for pair in source.pairs()], source.report()


def table(*rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return save("faq.csv", out.getvalue())


LAYOUTS = {
    **{
        f"similar, parted by {mark!r}": [
            ("标准问", "相似问法", "答案"),
            ("几点开门？", f"营业时间{mark}早上开吗", HOURS),
            ("怎么退货？", "", RETURNS),
        ]
        for mark in ["|", "||", "##", "\n", "；", " ; "]
    },
    "a mark named in the header": [
        ("问题", "扩展问（多个用逗号分隔）", "关联问题", "答案"),
        ("几点开门？", "营业时间，早上开吗", "几点关门", HOURS),
        ("怎么退货？", "", "", RETURNS),
    ],
    "numbered": [
        ("问题1", "问题2", "问题3", "回答1"),
        ("几点开门？", "营业时间", "早上开吗", HOURS),
        ("怎么退货？", "", "", RETURNS),
    ],
    "repeated": [
        ("Question", "Answer", "Question", "Similar question 2"),
        ("几点开门？", HOURS, "营业时间", "早上开吗"),
        ("怎么退货？", RETURNS),
    ],
    "a row each": [
        ("标准问题", "用户问法", "答案"),
        ("几点开门？", "营业时间", HOURS),
        ("", "早上开吗", ""),
        ("怎么退货？", "", RETURNS),
    ],
    "one cell": [("问题", "答案"), ("几点开门？\n营业时间\n早上开吗", HOURS), PAIRS[1]],
    "MaxKB": [
        ("分段标题（选填）", "分段内容（必填，问题答案）", "问题（选填，单元格内一行一个）"),
        ("时间", HOURS, "几点开门？\n营业时间\n早上开吗"),
        ("怎么退货？", RETURNS, ""),
        ("", "本店始于一九九八年。", ""),
    ],
    "WeKnora": [
        (
            *("问题(必填)", "相似问题(选填-多个用##分隔)", "反例问题(选填-多个用##分隔)"),
            *("机器人回答(必填-多个用##分隔)", "是否全部回复(选填-默认FALSE)", "是否停用(选填)"),
        ),
        ("几点开门？", "营业时间##早上开吗", "几点关门", HOURS, "FALSE", "FALSE"),
        ("有赠品吗？", "", "", "有。", "FALSE", "TRUE"),
        ("怎么退货？", "", "", RETURNS.replace("\n", "##", 1), "TRUE", ""),
    ],
}


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
def test_several_questions_share_an_answer(rows):
    assert read(table(*rows))[0] == SEVERAL


@pytest.mark.parametrize(
    "question",
    [
        "我买的鞋大了\n怎么换？",
        "怎么换？\n我买的鞋大了",
        "如果下雨，\n还送吗？",
        "选哪个？\nA. 大\nB. 小",
        "支持微信/支付宝吗",
        "a|b",
    ],
)
def test_one_question_stays_whole(question):
    assert read(table(("问题", "回答"), (question, HOURS)))[0] == [(question, HOURS)]


def test_a_context_is_never_parted():
    pair = ("在吗？\n吃了吗？", "吃了")
    assert read(table(("问题", "回答"), pair), curated=False)[0] == [pair]
    assert read(table(("context", "response"), pair))[0] == [pair]


@pytest.mark.parametrize("curated", [True, False])
@pytest.mark.parametrize(
    "header",
    [
        *[("客人常问", "前台话术"), ("家长想知道", "老师怎么说"), ("index", "content")],
        *[("标题", "内容"), ("Customer asks", "Our reply"), ("客户问题", "回答内容")],
    ],
)
def test_a_header_of_any_name_is_no_pair(header, curated):
    assert read(table(header, *PAIRS), curated=curated)[0] == PAIRS
    assert read(table(header[::-1], *(p[::-1] for p in PAIRS)), curated=curated)[0] == PAIRS
    wide = [("序号", *header, "备注"), *(("1", *pair, "已核对") for pair in PAIRS)]
    pairs, report = read(table(("门店问答",), *wide), curated=curated)
    assert (pairs, report["unread"]) == (PAIRS, ["备注"])


@pytest.mark.parametrize(
    "first",
    [
        *[("你好", "您好"), ("地址", "老街对面"), ("问题1", "答案1"), ("问题一", "回答一")],
        *[("这个问题", "不好回答"), ("人工客服", "正在转接"), ("营业时间", "九点到五点")],
    ],
)
def test_a_table_without_a_header_keeps_its_first_row(first):
    rest = [("几点开门？", HOURS), ("能刷卡吗？", "能。"), ("有车位吗？", "有。")]
    assert read(table(first, *rest))[0] == [first, *rest]


def test_a_sheet_with_few_answers_filled_in_is_read():
    missed = [(f"第{n}件有货吗", "", "3", "2025-01-02", "几点开门") for n in range(150)]
    header = ("问题", "回答", "次数", "日期", "最接近的问题")
    pairs, report = read(table(header, *missed, (*PAIRS[1], "1", "2025-01-03", ""), ("还有吗", "")))
    assert pairs == PAIRS[1:]
    assert report["skipped"] == {"questions without an answer": 151}
    assert (report["malformed"], report["unread"]) == (0, ["最接近的问题"])


def test_each_sheet_has_its_own_header():
    book = Workbook()
    for rows in (
        [("问题", "答案"), PAIRS[0]],
        [("项目", "说明"), ("问题列", "必填")],
        [("店员话术", "顾客常问"), PAIRS[1][::-1]],
    ):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save("faq.xlsx")
    assert read("faq.xlsx")[0] == PAIRS


TEXTS = {
    "问答": "常见问题\n\n问：{0}\n答：{1}\n\n二、售后\n\n问：{2}\n答：{3}\n",
    "QA": "Q: {0}\nA: {1}\n-----\nQ: {2}\nA: {3}",
    "numbered": "Q1. {0}\nA1. {1}\n\nQ2. {2}\nA2. {3}",
    "a list": "1、问：{0}\n   答：{1}\n2、问：{2}\n   答：{3}",
    "brackets": "【问】{0}\n【答】{1}\n【问】{2}\n【答】{3}",
    "one line": "问：{0} 答：{1}\n问：{2}答：{3}",
    "labels apart": "问题：\n{0}\n答案：\n{1}\n\n问题：\n{2}\n答案：\n{3}",
    "answers labelled": "1. {0}\n答：{1}\n\n2. {2}\n答：{3}",
    "bold labels": "# FAQ\n\n**Q: {0}**\n\n**A:** {1}\n\n## 售后\n\n**Q: {2}**\n\nA: {3}",
    "headings": "# 问答\n\n欢迎。\n\n## 到店\n### 1. {0}\n{1}\n---\n## 售后\n### 2. {2}\n\n{3}\n",
    "top headings": "# {0}\n{1}\n# {2}\n{3}",
    "tight headings": "##{0}\n{1}\n\n##{2}\n{3}",
    "bold": "# 问答\n\n**{0}**\n{1}\n\n**{2}**\n\n{3}",
    "labelled headings": "# 问答\n## Q1：{0}\n答：{1}\n## Q2：{2}\n{3}\n# 附录\n",
    "folds": "# 问答\n<details>\n<summary>{0}</summary>\n\n{1}\n</details>\n\n"
    "<details><summary>{2}</summary>\n\n{3}\n\n</details>",
}


@pytest.mark.parametrize("curated", [True, False])
@pytest.mark.parametrize("layout", TEXTS.values(), ids=TEXTS)
def test_a_text_keeps_its_answers_whole(layout, curated):
    text = layout.format(*PAIRS[0], *PAIRS[1])
    assert read(save("faq.txt", text), curated=curated)[0] == PAIRS
    assert read(save("faq.md", text.replace("\n", " \r\n"), "gb18030"), curated=curated)[0] == PAIRS


def test_any_lines_of_an_answer_survive():
    lines = [
        "- 甲",
        "  2. 乙",
        "",
        "A. 丙",
        "[图](https://a.example/#x)",
        "注意：丁",
        "| 戊 | 己 |",
    ]
    lines += ["```\n# 怎么装？\nQ: 代码\n```", "> 庚", "**辛**", "a,b\tc"]
    rng = random.Random(0)
    for _ in range(60):
        answers = ["\n".join(["首行", *rng.choices(lines, k=5), "末行"]) for _ in range(2)]
        for layout in (TEXTS["问答"], TEXTS["headings"]):
            name = save("faq.txt", layout.format("在哪？", answers[0], "几点？", answers[1]))
            assert read(name)[0] == [("在哪？", answers[0]), ("几点？", answers[1])]


def test_questions_in_a_row_share_the_answer_and_a_lone_one_gets_none():
    text = "问：有货吗\n\n问：几点开门？\n问：营业时间\n"
    text += "相似问：早上开吗\n答：九点开门。\n问：包邮吗\n答：\n"
    pairs, report = read(save("faq.txt", text))
    assert pairs == SEVERAL[:3]
    assert report["skipped"] == {"questions without an answer": 2}


def test_the_headings_and_tables_of_an_answer_stay_in_it():
    answer = "看尺码：\n\n### 男款\n\n| 码 | 长 |\n|---|---|\n| L | 70 |"
    assert read(save("faq.md", f"# 问答\n## 怎么选？\n{answer}\n## 地址\n老街"))[0] == [
        ("怎么选？", answer),
        ("地址", "老街"),
    ]


def test_questions_in_a_markdown_list():
    text = "# 问答\n\n- **在哪？**\n  老街\n  二楼\n- **几点？**\n  九点\n"
    assert read(save("faq.md", text))[0] == [("在哪？", "老街\n二楼"), ("几点？", "九点")]


def test_a_second_answer_is_not_joined_to_the_first():
    text = "问：在哪？\n答：老街\n二楼\n答：新街"
    assert read(save("faq.txt", text))[0] == [("在哪？", "老街\n二楼"), ("在哪？", "新街")]


def test_markdown_tables():
    first = "| 序号 | 问题 | 答案 |\n|:-|:-:|--|\n| 1 | 在哪？ | 甲\\|乙<br>丙 |"
    text = f"# 问答\n\n## 到店\n{first}\n\n## 售后\n\n左 | 右边\n--- | ---\n能退吗 | 能\n"
    assert read(save("faq.md", text))[0] == [("在哪？", "甲|乙\n丙"), ("能退吗", "能")]


NLU = """\
version: "3.1"
nlu:
- intent: faq/hours
  examples: |
    - 几点开门？
    - [营业](topic)时间
    - [早上]{"entity": "time"}开吗
- synonym: 退
  examples: |
    - 退掉
- intent: refund
  examples:
  - text: 怎么退货？
- intent: order
  examples: |
    - 我的订单呢
"""
RULES = """\
rules:
- rule: refunds
  steps:
  - intent: refund
  - action: utter_steps
  - action: utter_link
"""
DOMAIN = """\
responses:
  utter_faq/hours:
  - {text: Nine, channel: slack}
  - text: 九点开门。
  utter_steps:
  - text: 两步：
  utter_link:
  - text: |
      1. 填表
      2. 寄回

      见 https://shop.example/a?b=1#c
  utter_order:
  - text: 订单{number}在路上
"""


def test_a_rasa_project_in_one_file_or_many():
    assert read(save("all.yml", NLU + RULES + DOMAIN))[0] == SEVERAL
    files = {"data/nlu": NLU, "data/rules": RULES, "domain": DOMAIN, "config": "language: zh"}
    for name, text in files.items():
        save(f"bot/{name}.yml", text)
    assert read("bot")[0] == SEVERAL
    with pytest.raises(UserError, match="Name the project's folder"):
        read("bot/data/nlu.yml")


ASKED = ["几点开门？", "营业时间", "早上开吗"]
RECORDS = {
    "ChatterBot": [
        {"text": "几点开门？", "in_response_to": None, "persona": ""},
        {"text": HOURS, "in_response_to": [{"text": text, "occurrence": 1} for text in ASKED]},
        {"text": RETURNS, "in_response_to": "怎么退货？", "conversation": "training"},
    ],
    "WeKnora": [
        {"standard_question": ASKED[0], "similar_questions": ASKED[1:], "answers": [HOURS]},
        {"standard_question": "有赠品吗", "answers": ["有"], "is_enabled": False},
        {"standard_question": "怎么退货？", "similar_questions": [], "answers": [RETURNS]},
    ],
    "lists of questions": {
        "qnaList": [
            {"questions": ASKED, "answer": HOURS},
            {"questions": ["怎么退货？"], "answer": RETURNS},
        ]
    },
    "a mapping": dict(SEVERAL),
}


@pytest.mark.parametrize("records", RECORDS.values(), ids=RECORDS)
def test_json_of_other_tools(records):
    assert read(save("faq.json", json.dumps(records, indent=1)))[0] == SEVERAL


def test_markdown_in_a_folder_is_read_only_among_an_owners_answers():
    save("shop/faq.md", TEXTS["headings"].format(*PAIRS[0], *PAIRS[1]))
    assert read("shop")[0] == PAIRS
    with pytest.raises(UserError, match="no corpus file"):
        read("shop", curated=False)


def test_different_answers_to_one_question_are_pointed_out():
    first = table(("问题", "回答"), *PAIRS, PAIRS[1])
    assert "different answers" not in read_stage(curated=[first]).summary
    summary = read_stage(curated=[first, save("more.txt", "问：幾點開門\n答：十点。")]).summary
    assert "different answers: 1." in summary
    assert "几点开门？ → “九点开门。” (faq.csv) or “十点。” (more.txt)" in summary
