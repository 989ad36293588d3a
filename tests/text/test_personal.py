import random
import time

import pytest

from huiying.text.normalize import normalize, rewrite

FOUND = [
    ("13912345678 万师傅", "万师傅"),
    ("13912345678元小姐", "元小姐"),
    ("1.13912345678 2.137-8765-4321", "1. 2."),
    ("一三九，一二三四，五六七八一起来", "一起来"),
    ("QQ7654321一起玩", "一起玩"),
    ("我微信叫zhangsan88", "我"),
    ("我住在北京市朝阳区建国路88号", "我住在"),
    ("寄到上海市浦东新区张杨路500弄3号1201室谢谢", "寄到谢谢"),
    ("我家在3号楼2单元501室", "我家在"),
]
WHOLLY_PERSONAL = [
    *("139，1234，5678", "139·1234·5678", "138，8888，8888", "1,3,9,1,2,3,4,5,6,7,8"),
    *("一三九 一二三四 五六七八", "139一二三四5678", "壹叁玖壹贰叁肆伍陆柒捌", "QQ七六五四三二一"),
    "".join(f"{digit}\ufe0f\u20e3" for digit in "13912345678"),
    *("0912-345-678", "02-2345-6789", "852-91234567", "(415) 555-2671", "A123456789"),
    *("6222.0212.3456.7890", "6222，0212，3456，7890，123", "110105.19900307.123X"),
    *("12345678是我QQ", "61234567是我家电话", "zhangsan88（微信）", "zhangsan是我的微信号"),
    *("v：zhangsan88", "V zhang_san", "微信👉zhangsan88", "微信搜：zhangsan", "line: zhang88"),
    *("枫林路3—201", "阳光小区3栋2单元501", "杭州市西湖区文三路八十八号", "幸福村3组12号"),
    *("台北市中山北路二段100號5樓", "文三路18号翠苑小区5幢302室", "和平区成都道25号"),
    *("中关村大街甲1号", "建 国 路 8 8 号", "Room 501, No. 88 Zhongshan Road"),
]
ORDINARY = [
    *("圆周率3.14159265358", "0.13912345678", "东经139.12345678", "版本v1.2.3456"),
    *("票房13,912,345,678元", "营业额13912345678元", "15000000000万", "128.5，1299.00，2599.00"),
    *("139/1299/1999", "150，1200，3000", "4999、5499、5999、6499", "东城100-200"),
    *("2024.03.08 13:30", "21:15 18:21 21:9", "第3单元100分", "13、14、15、16、170"),
    *("一九八四，一九八五，一九八六", "一二三四五六七八九", "1×2×3×4×5×6×7×8×9×10"),
    *("地铁1号线", "坐5路3号下车", "南京路3号出口", "我知道3号放假", "这条路3号通车"),
    *("3室2厅", "一座300年的桥", "我住朝阳区建国路", "I ran 5 km down the road"),
    *("大V:someone", "iphone5是我的手机", "微信支持iphone", "QQ用户100000"),
]


@pytest.mark.parametrize(("text", "rest"), [*FOUND, *((text, "") for text in WHOLLY_PERSONAL)])
def test_personal_data_is_cut(text, rest):
    cleaned, rules = rewrite(text)
    assert (cleaned, "personal_data" in rules) == (rest, True)


@pytest.mark.parametrize("text", ORDINARY)
def test_prices_dates_scores_and_places_pass(text):
    assert normalize(text) == text


def test_a_mobile_number_goes_in_any_script_spacing_and_company():
    rng = random.Random(0)
    scripts = ["0123456789", "０１２３４５６７８９", "零一二三四五六七八九", "⓪①②③④⑤⑥⑦⑧⑨"]
    for _ in range(2000):
        digits = f"1{rng.choice('35789')}{rng.randrange(10**9):09}"
        groups = [
            group.translate(str.maketrans(scripts[0], rng.choice(scripts)))
            for group in (digits[:3], digits[3:7], digits[7:])
        ]
        number = rng.choice(["", " ", "-", "·", ".", "*", " | ", "😀", "。"]).join(groups)
        before, after = rng.choice(["", "找他", "好！"]), rng.choice(["", "万师傅", "就行", "。"])
        assert normalize(before + number + after) == before + after


@pytest.mark.parametrize(
    "unit", ["一", "1，", "一杠", "路1", "1栋", "市路1号", "微信是", "v ", "1 ab "]
)
def test_text_that_nearly_matches_takes_linear_time(unit):
    def seconds(repeats):
        start = time.process_time()
        normalize(f"1室 road{unit * repeats}完")
        return time.process_time() - start

    assert seconds(10_000) < 30 * seconds(1_000) + 0.2
