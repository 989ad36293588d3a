import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from huiying.storage.forgotten import Forgotten
from huiying.text.noise import is_copy, is_meaningless
from huiying.text.normalize import RULES, fingerprint, normalize, normalize_question, rewrite
from huiying.text.safety import is_abusive, is_advert

REWRITES = [
    ("invisible", "早\u200b上\ufeff好\x00", "早上好"),
    ("html", "猫&amp;狗&quot;都&#21487;爱&quot;", '猫&狗"都可爱"'),
    ("html", '看<a href="/n/x">这里</a>', "看这里"),
    ("html", "&amp;amp;lt;3", "<3"),
    ("traditional", "這個週末去臺北", "这个周末去台北"),
    ("repost_chains", "同意//@阿青:真的吗//@小周:不信", "同意"),
    ("links", "看这个http://t.cn/Rx1aB2很好笑", "看这个很好笑"),
    ("links", "菜谱 t.cn/Rx1aB2", "菜谱"),
    ("links", "很 好 看 alink", "很好看"),
    ("stock_phrases", "这首歌好听（分享自 网易云音乐）", "这首歌好听"),
    ("stock_phrases", "早睡早起。【想学就关注@阿青】", "早睡早起。"),
    ("mentions", "回复@阿青_01:明天见", "明天见"),
    ("mentions", "@阿青 快来 ＠小周", "快来"),
    ("mentions", "thanks@bob see you", "thanks see you"),
    ("mentions", "拍得真好（@阿青 ）", "拍得真好"),
    ("emoticons", "好吃[馋嘴][doge]［哈哈］{face:8}", "好吃"),
    ("emoticons", "good[爱你]night", "good night"),
    ("emoticons", "太好笑了[哈", "太好笑了"),
    ("placeholders", "<s> 这家真香 _url_</s>", "这家真香"),
    ("placeholders", "看<URL>和[SEP]这个<unk>__eou__<|endoftext|>", "看和这个"),
    ("leftovers", "好看/@阿青:真的吗", "好看"),
    ("leftovers", "|| 说得对", "说得对"),
    ("leftovers", "这是误报。新闻链接：http://t.cn/Rx1aB2", "这是误报。"),
    ("leftovers", "雪景真美（图片来自网络）", "雪景真美"),
    ("leftovers", "早点睡吧。更多妙招戳>>>", "早点睡吧。"),
    ("leftovers", "好惨啊！衰]", "好惨啊！"),
    ("leftovers", "又迟到了/偷笑", "又迟到了"),
    ("topics", "#周末去哪儿#去爬山", "周末去哪儿去爬山"),
    ("token_spaces", "我 喜欢 New York 的 秋天 。", "我喜欢New York的秋天。"),
    ("token_spaces", "买 了 i P a d", "买了iPad"),
]
ORDINARY = [
    "这件衣服199.5元，打8折",
    "房价涨到3500000元了",
    "公司亏了123456780元",
    "2024-02-10 18:30见",
    "20240210出发",
    "2013 2014 2015 2016都去过",
    "比分是3:2，上半场1-0",
    "666",
    "1500 2000 300",
    "A B C",
    "6666666666666666",
    "23333333333333333",
    "我在学C++和C#，还有F#",
    "items[key]和a[0]有什么区别",
    "圆周率是3.14159265358979323",
    "I love New York",
    "𠮷野家的牛肉饭，赵孟頫的字",
    "真的吗？！（不信）……",
    "今天天气特别好 我们出去走走吧",
    "有事打110或者12345",
    "微信收费了吗",
    "记得@我",
    "@_@看晕了",
    "AT&T 1<2 3>2",
    "她是程序员👩\u200d💻❤️",
    "男/女都行",
    "base_url_list和a<b",
    "/help怎么用",
    "晚安：）",
    "我来自四川（老家）",
    "地址：人民广场",
    "好的[1]",
    "stand by me",
    "-_-#",
]
CONTACTS = [
    "13912345678",
    "139 1234 5678",
    "139-1234-5678",
    "１３９１２３４５６７８",
    "1 3 9 1 2 3 4 5 6 7 8",
    "+86 139 1234 5678",
    "139[哈哈]1234\u200b5678",
    "一三九一二三四五六七八",
    "021-61234567",
    "010-00001111",
    "(0571) 8123 4567",
    "400-123-4567",
    "电话：61234567",
    "QQ：7654321",
    "ｑｑ号是 765 4321",
    "扣扣7654321",
    "微信号 qing_2020",
    "vx：qingqing",
    "11010519900307123X",
    "110105 19900307 1234",
    "6222 0212 3456 7890 123",
    "4111-1111-1111-1111",
    "qing.zhou@example.org",
    "ｑｉｎｇ＠ｅｘａｍｐｌｅ．ｃｏｍ",
    "qing @ example . com",
    "qing#163.com",
]
PIECES = [
    *"@#[]/:：&;<> \n\u200b（），.-1a好體乾",
    *[
        *("//@", "_url_", "<s>", "链接", "||", "via"),
        "回复",
        "&amp;",
        "&#64;",
        "lt;",
        "http://",
        "[哈哈]",
        "139",
        "12345678",
        "qq",
        "转发微博",
    ],
]


@pytest.mark.parametrize(("rule", "raw", "expected"), REWRITES)
def test_each_rule_rewrites_under_its_name_and_can_be_switched_off(rule, raw, expected):
    text, fired = rewrite(raw)
    assert text == expected
    assert rule in fired
    assert normalize(raw, off=[rule]) != expected


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert normalize(text) == text


@pytest.mark.parametrize("contact", CONTACTS)
@pytest.mark.parametrize(("before", "after"), [("", ""), ("找他", "就行")])
def test_personal_data_goes_and_its_neighbours_stay(contact, before, after):
    text, fired = rewrite(before + contact + after)
    assert text == before + after
    assert "personal_data" in fired


@pytest.mark.parametrize("gap", [" ", "，", "/", "-"])
def test_numbers_side_by_side_all_go(gap):
    assert not any(map(str.isdigit, normalize(f"打13912345678{gap}13787654321{gap}找我")))


@settings(max_examples=500)
@given(
    st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=25).map("".join)),
    st.sets(st.sampled_from(sorted(RULES)), max_size=3),
)
def test_cleaning_twice_equals_cleaning_once(text, off):
    once = normalize(text, off)
    assert normalize(once, off) == once


def test_half_a_surrogate_pair_is_harmless_under_any_settings():
    assert normalize("你好\ud83d") == "你好"
    assert normalize("這\ud83d", off=["invisible"]).startswith("这")


def seconds(text):
    start = time.process_time()
    normalize(text)
    for check in (is_abusive, is_advert, is_meaningless, fingerprint):
        check(text)
    is_copy(text, text[1:])
    return time.process_time() - start


@pytest.mark.parametrize("unit", ["@", "[", "#"])
def test_a_megabyte_of_markup_takes_linear_time(unit):
    assert seconds(unit * 1_000_000) < 30 * seconds(unit * 100_000) + 0.2


@pytest.mark.parametrize(
    "unit", ["1", "1 ", "a", "a.", "&amp;", "/", "，", "@a", "[哈", "转", "m", "<a b=", "|", "（"]
)
def test_other_hostile_text_takes_linear_time(unit):
    def hostile(size):
        return "[哈哈]" + unit * (size // len(unit)) + "完"

    assert seconds(hostile(60_000)) < 30 * seconds(hostile(6_000)) + 0.2


def test_markup_nested_without_end_leaves_nothing():
    assert normalize("好" * 9 + "[哈" * 5_000 + "]" * 5_000) == ""


def test_fingerprints_ignore_decoration_but_not_meaning():
    assert fingerprint("好的，OK！哈哈哈哈") == fingerprint("好的 ｏｋ 哈哈")
    different = ["C", "C++", "C#", "3.5", "35", "1+1", "1-1", "100", "1000", "😀", "😭"]
    assert len(set(map(fingerprint, different))) == len(different)


@pytest.mark.parametrize(
    "question", ["[会员]怎么开通", "www.example.org打不开", "400-123-4567是你们吗", "@客服没人理"]
)
def test_nothing_is_cut_from_a_curated_question(question):
    assert normalize_question(f"{question}\u200b，謝謝") == f"{question}，谢谢"


def test_a_text_forgotten_as_older_rules_left_it_stays_forgotten():
    as_served_then = "这家店早就关门了。新闻链接："
    forgotten = Forgotten(texts=[Forgotten("salt").hash("这家店早就关门了新闻链接")], salt="salt")
    assert forgotten.holds(as_served_then)
    assert forgotten.holds("这家店[泪]早就关门了。新闻链接：http://t.cn/Rx1aB2")
