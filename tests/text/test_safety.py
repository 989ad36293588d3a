import pytest

from huiying.text.noise import is_copy, is_meaningless
from huiying.text.safety import is_advert, unsafe_reason


@pytest.mark.parametrize(
    "text", ["你这个傻逼", "傻 逼", "腦殘吧", "真TM难吃", "Fuck off", "滚！", "傻\u200b逼", "ＳＢ"]
)
def test_abuse_is_unsafe(text):
    assert unsafe_reason(text) == "abuse"


@pytest.mark.parametrize("text", ["打13912345678", "问@阿青 吧", "写信到qing@example.org"])
def test_personal_data_is_unsafe(text):
    assert unsafe_reason(text) == "personal_data"


@pytest.mark.parametrize(
    "text",
    [
        *["去操场做早操", "他妈妈的手艺好", "妈妈的爱", "妈妈逼我相亲", "别让我操心", "我日语不好"],
        *["USB和HTML", "水滚开了", "路口交通很堵", "做爱心便当", "这次奥运会", "吃炸鸡吧"],
        *[
            "垃圾分类",
            "羊杂碎",
            "狗逼急了会跳墙",
            "水泥马路",
            "我草莓过敏",
            "小儿麻痹",
            "他妈是老师",
            "他妈不同意",
        ],
    ],
)
def test_innocent_words_that_hold_a_rude_one_are_safe(text):
    assert unsafe_reason(text) is None


@pytest.mark.parametrize(
    "text",
    ["全场包邮，欢迎选购", "转发本条即有机会获得手机", "兼职刷单日结", "诚招代理", "加微信领红包"],
)
def test_adverts(text):
    assert is_advert(text)


@pytest.mark.parametrize(
    "text", ["包邮吗", "求购买链接", "我们加微信吧", "我在做兼职", "我们互粉了"]
)
def test_talk_about_shopping_is_no_advert(text):
    assert not is_advert(text)


@pytest.mark.parametrize("text", ["。。。", "emmm", "Emmmm…", "转发微博", "😂😂", "o(∩_∩)o", "T_T"])
def test_meaningless(text):
    assert is_meaningless(text)


@pytest.mark.parametrize(
    "text", ["好的", "在家", "嗯", "666", "C++", "B", "M", "OK^_^", "3:2", "沙发"]
)
def test_short_true_answers(text):
    assert not is_meaningless(text)


@pytest.mark.parametrize(
    ("context", "reply", "copied"),
    [
        ("今天好热", "今天好热！！", True),
        ("一句老话：早起的鸟儿总是有虫吃", "早起的鸟儿总是有虫吃", True),
        ("你好", "你好", False),
        ("新年快乐", "新年快乐！", False),
        ("到家了？", "到家了", False),
        ("喜欢猫还是狗", "猫", False),
    ],
)
def test_copies(context, reply, copied):
    assert is_copy(context, reply) == copied
