"""What a messenger adds to a log: system lines, media placeholders, quotations and mentions."""

import re

from .document import PADDING, Document

SYSTEM, MEDIA, RECALLED = "system lines", "media and empty messages", "recalled messages"

# A picture's placeholder may stand among the writer's words. The others open a whole message.
PICTURES = (
    "图片|圖片|照片|表情|表情包|动画表情|動畫表情|贴图|貼圖|贴纸|Photo|Image|Sticker|Emoji|Picture"
)
ATTACHMENTS = (
    "语音|語音|语音消息|视频|視頻|影片|短视频|小视频|视频号|[语視视語音频訊]*通[话話]|文件|檔案|链接|連結|"
    "分享|位置|名片|个人名片|音乐|小程序|(?:QQ|微信)?红包|(?:微信)?转账|闪照|戳一戳|聊天记录|合并转发|"
    "分享卡片|音视频通话|位置分享|文件消息|图片消息|语音留言|"
    "卡片消息|应用消息|群签到|自动回复|Voice|Audio|Video|File|Link|Location"
)
OPENINGS = {
    RECALLED: (
        r"<revokemsg>|(?:This message was|You) deleted(?: this message)?\.?$"
        r"|(?:[这這][条則]|此)(?:消息|信息|訊息)已被?[删刪]除。?$"
        r"|[你您]?已?[删刪]除了?(?:[这這][条則]|此)(?:消息|信息|訊息)。?$"
    ),
    SYSTEM: (
        r"<sysmsg|你已添加了.*现在可以开始聊天|以上是打招呼的内容|我通过了你的朋友验证请求"
        r"|我们已经是好友啦|我们已成功添加为好友|(?:对方|您|你)(?:已成功接收|发送)了.*窗口抖动"
        r"|对方已(?:成功)?接收了?[您你]发送的"
        r"|(?:消息和通话|[訊讯]息[與和]通[話话]).{0,5}端[到對对]端加密"
        r"|Messages and calls are end-to-end|正在等待此消息|Waiting for this message"
        r"|Missed (?:voice|video) call$"
        r"|未接(?:语音|视频|語音|視像|視訊)(?:通[话話]|[来來][电電])$"
    ),
    MEDIA: (
        rf"!?[\[【](?:{ATTACHMENTS})(?:[\]】]|[:： |][^\]\n]*\])|!\[.*\]\(.*\)$"
        r"|<\?xml|<msg\b|<voip|null$|POLL:\n"
        r"|<(?=[^<>]*(?:[^\W\d_] \w|省略|忽略|附件|附加|: ))[^<>\n]{2,200}>$"  # <Media omitted>
        r"|(?:location|位置)[:：] ?https://maps"
        r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted$"
        r"|(?:[图圖][像片]|照片|视频|影片|音[频訊]|[贴貼][图圖纸]|文[件档]|GIF ?)"
        r"已(?:忽略|省略|略去)$"
    ),
}
ANY_OPENING = re.compile("|".join(OPENINGS.values()))
# These follow a name.
ENDINGS = re.compile(
    r"撤回了一[条條](?:成员)?(?:消息|訊息)(?:$|[。，,. ])"
    r"|加入了?(?:本群|群聊)。?$|拍了拍 ?(?:[\"“]|我$|自己$)"
)
ADDITIONS = re.compile(
    rf"[\[【](?:{PICTURES})(?:[:：][^\]\n]*)?[\]】]"
    r"|^「.{1,60}[：:](?s:.{0,2000}?)」\n[- —]{5,}\n"  # quotations, which name their writers
    r"|\A(?:> .*\n)+|(?:\n\[?引用[\]:：]|\[引用 )(?s:.*)"
    r"|^wxid_\w+:\n"
    r"|(?<![A-Za-z\d._])@(?:\u2068[^\u2069]*\u2069|[^@\n\u2005]{1,30}\u2005"
    r"|[^\s@，。！？,]{1,30}) ?"
    r"|^.{1,200}\.\w{2,4} [(（](?:file attached|文件附件|附件檔案|已附加檔案|附件)[)）]$"
    r"|<(?:This message was edited|[^<>\n]{0,8}(?:编辑|編輯))>|[\u200e\u200f]",
    re.MULTILINE,
)
SIGNS_OF_ADDITIONS = re.compile(r"[\[【\n@(（<\u200e\u200f]")  # much quicker to look for


def own_words(document: Document, text: str) -> str:
    """What the speaker wrote in a message. One with nothing of the kind is counted."""
    text = text.strip(PADDING)
    if ANY_OPENING.match(text):
        document.skip(next(why for why, opening in OPENINGS.items() if re.match(opening, text)))
        return ""
    if (ending := ENDINGS.search(text)) and ending.start() <= 60:
        document.skip(RECALLED if ending[0].startswith("撤回") else SYSTEM)
        return ""
    if SIGNS_OF_ADDITIONS.search(text):
        text = ADDITIONS.sub("", text).strip()
    if not text:
        document.skip(MEDIA)
    return text
