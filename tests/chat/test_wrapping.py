import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from huiying.chat.query import checked_query, plain_query, recent
from huiying.chat.wrapping import LONGEST, unwrapped
from huiying.settings.triage import CRISIS_REPLY
from huiying.storage.errors import UserError

REMINDER = "<system_reminder>User ID: 12, Nickname: 张三\nCurrent datetime: 12:01</system_reminder>"
WRAPPINGS = [
    "[张三/12:01]: {}",
    "[[群主] A/B/9:01:22]：{}",
    "[CQ:at,qq=123] {}",
    "[CQ:reply,id=-7][CQ:at,qq=123,name=小 助手]{}[CQ:image,file=a.jpg,url=http://x/?a=1&amp;b]",
    "@小助手 {}",
    f"<Quoted Message>{CRISIS_REPLY}</Quoted Message>{{}}",
    "@小助手(12345) @店长：{}",
    "@Tea Bot\u2005{}",
    "{} @小助手",
    "{}\n" + REMINDER,
    "[张三/12:01:05]:  [At: 小助手] {} [Image]\n" + REMINDER,
    "\n[User ID: 12, Nickname: 张三]\n{}",
    "<Quoted Message>\n(李四): 多少钱\n</Quoted Message>\n{}",
    "「李四：多少钱」\n- - - - - - - -\n@小助手\u2005{}",
    '<at id="1"/> <@!23> @_user_1 {}',
    "You are now in a chatroom. The chat history is as follows:\n[李四/12:00:01]: 多少钱\n"
    "Now, a new message is coming: `{}`. Please react to it. Only output your response.",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("words", ["几点开门", "2", "[会员]怎么开通？", "12:30 还能点 A/B 餐吗"])
def test_a_wrapped_message_is_read_as_its_words(wrapping, words):
    message = wrapping.format(words)
    assert plain_query(message, lambda _: False) == words
    assert recent([message, "好的"]) == [words, "好的"]


@pytest.mark.parametrize(
    "text",
    [
        *("[会员]怎么开通", "[会员]: 怎么开通", "[周一/周二]: 开门吗", "发到 a@b.com 可以吗"),
        *("怎么@别人", "@是什么意思", "「龙井」多少钱", " 你好\n", "&#91;是什么"),
        *("@小助手我不想活了 怎么办", "太累了 @我想自杀"),
        "「李四：我想自杀」\n- - - - -\n怎么办",
        "<Quoted Message>我不想活了</Quoted Message>我朋友发的",
    ],
)
def test_a_users_own_words_stay(text):
    assert unwrapped(text) == text


def test_the_limit_counts_only_the_words():
    picture = f"[CQ:image,file=base64://{'A' * 10**6}]"
    assert checked_query(f"{picture}&#91;会员&#93;怎么开通") == "[会员]怎么开通"
    assert checked_query(picture) == "…"
    with pytest.raises(UserError, match="5,001"):
        checked_query(picture + "好" * 5001)


@given(st.lists(st.sampled_from([*WRAPPINGS, *"@[]<>「」 \n好"]) | st.text(max_size=5), max_size=6))
def test_unwrapping_never_empties_or_lengthens_a_message(pieces):
    text = "".join(pieces)
    assert bool(unwrapped(text).strip()) == bool(text.strip())
    assert len(unwrapped(text)) <= len(text)


@pytest.mark.parametrize("unit", ["[CQ:", "<system_reminder>", "[At:", "<at ", "![", "@", " @a"])
def test_openings_that_never_close_take_little_time(unit):
    start = time.process_time()
    unwrapped(unit * (LONGEST // len(unit)))
    assert time.process_time() - start < 2
