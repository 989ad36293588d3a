import pytest

from huiying.text.noise import is_copy, is_meaningless, is_pitch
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


@pytest.mark.parametrize(
    "text", ["真特么难吃", "改你妹啊", "脑子进水了", "扑街", "妈的太准", "这帮孙子"]
)
def test_abuse_in_dialect_and_in_ordinary_words(text):
    assert unsafe_reason(text) == "abuse"


@pytest.mark.parametrize(
    "text",
    [
        *["她是模特么", "这是你妹啊", "你妹妹多大", "手册那页", "我去倒垃圾", "这孙子真孝顺"],
        *["他有病要休息", "玉米棒子", "维尼妈妈", "2B铅笔", "妈的手艺好", "你丫头真乖"],
    ],
)
def test_those_words_in_their_plain_sense_are_safe(text):
    assert unsafe_reason(text) is None


@pytest.mark.parametrize(
    ("text", "answering", "sells"),
    [
        ("为什么我领取优惠券总是失败", "", False),
        ("在卡包就能领取优惠券", "优惠券怎么领", False),
        ("限时抢购几点开始", "", False),
        ("你们是厂家直销吗", "", False),
        ("扫码领红包没反应", "", False),
        ("满99元包邮", "运费多少", False),
        ("点击首页的横幅领取", "红包在哪里", False),
        ("满99元包邮", "今天天气怎么样", True),
        ("想省钱吗？厂家直销", "", True),
        ("快来领取优惠券", "", True),
        ("全场包邮，欢迎选购", "包邮吗", True),
        ("加微信领红包", "哪里买便宜", True),
    ],
)
def test_a_question_about_an_offer_and_its_answer_sell_nothing(text, answering, sells):
    assert is_pitch(text, answering) == sells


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
