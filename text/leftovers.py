"""Cut what a post keeps of its links, credits and reposts once `normalize` has cut those.

These rules stand apart because `forget` must also read a text as versions without them left it.
"""

import re

HAN = r"\u3400-\u9fff"
# What the publisher of a corpus put for a link or a name, and a tokeniser's marks.
PLACEHOLDER = re.compile(
    r"(?<![a-z\d_])_{1,2}(?:url|link|img|image|pic|unk|pad|eos|eou|eot|go)_{1,2}(?![a-z\d_])"
    r"|< ?(?:/ ?)?(?:s|unk|pad|[bes]os|eo[dut]|sep|cls|mask|go|url|link|img|image|user|at) ?>"
    r"|<\|\w{1,20}\|>|\[(?-i:CLS|SEP|PAD|UNK|MASK|[BE]OS|URL)\]|\{url\}|(?<![a-z])httpurl(?![a-z])",
    re.ASCII | re.IGNORECASE,
)
# A repost chain with one slash, or with bars.
CHAIN = re.compile(r"(?:/(?<!//)(?<!/ /)|\|\|) ?[@＠][\w·-]{1,30} ?[:：].*")
OPENING = re.compile(
    rf"(?:/+|(?:\|\|++ ?)++|\\)[ :：]*(?=[{HAN}，。+])"
    rf"|\[\d/\d\]|[{HAN}]{{1,4}}\]$|分享(?:图片|视频)[:：]"
)
# "Source: ...", in brackets anywhere.
CREDIT = re.compile(
    r"[(（【「\[{] ?(?:"
    r"(?:[图文]片?|图文|内容|视频|photo)? ?"
    r"(?:(?<=[图文片容频])分享自|[转摘]自|来源[:：]|by|via|cr[.:：])(?![a-z])"
    r"[^][(){}（）【】「」]{0,30}"
    r"|(?:图片?|图文|内容)来?[自源][^][(){}（）【】「」]{0,20}|来自(?:网络|新浪..)"
    r"|全文见图[^)）]{0,20}|(?:图文 ?)?转[发载录帖贴]|全文|详见长微博"
    r"|(?:查看)?(?:详[情细见]|地址|链接|来 ?看我更多)[^][(){}（）【】「」]{0,6}[:：>][>/ ]{0,4}"
    r"|(?:欢迎|敬请|更多[^][(){}（）【】「」]{1,12})关注[^][(){}（）【】「」]{0,10}"
    r"|(?:更多精彩|喜欢[就请]关注)[^][(){}（）【】「」]{0,10}"
    r") ?[)）】」\]}]",
    re.IGNORECASE,
)
# QQ's and WeChat's codes for an emoticon.
SLASH_CODE = re.compile(
    rf"/(?:微笑|撇嘴|发呆|得意|流泪|害羞|闭嘴|大哭|尴尬|发怒|调皮|呲牙|偷笑|憨笑|坏笑|抓狂|流汗|擦汗"
    rf"|抠鼻|鼓掌|鄙视|委屈|阴险|亲亲|可怜|抱拳|[怒汗晕衰])(?![{HAN}/])"
)

# The rest are sought among the last characters of a text.
TAIL_CHARS = 40
IN_CLAUSE = r"[^ ，,。.！!？?；;~～…”」】）)>→]"
CLAUSE = rf"(?<=.)(?<!{IN_CLAUSE})"
POINTER = (
    r"(?:链接|[地网]址|[全原]文|原[帖贴]|详[细情见]|视频|组图|戳|点击|下载|观看|购票|来[自源]|作者"
    r"|更多|在此|新闻|官网|百科|关注)"
)
ENDING = re.compile(
    rf"{CLAUSE}{IN_CLAUSE}{{0,12}}{POINTER}{IN_CLAUSE}{{0,4}}(?<!了) ?(?:[:：]|>{{2,}}|→)$"
    rf"|{CLAUSE}(?:更多{IN_CLAUSE}{{2,14}}(?:[猛请]?戳|[请就]关注|[尽就]在)|[猛请]戳|详情请[点戳见].{{0,3}})$"
    r"|(?<![a-zA-Z])(?:via[․.:： ]{1,2}|cr[.:：] ?)[\w +-]{2,24}$"
    rf"|(?<=[。！？!?…])(?<!^.) ?(?:by[:： ]{{0,2}}[{HAN}]{{2,10}}|VIA|微博桌面[截拼]图|新闻链接)$"
    r"|(?:--|——)分享[自微].{2,20}$|>{2,}更多.{2,4}$"
    r"|(?<= )来自(?:话题\S{0,20})?$|[(（](?:分享自|来自)$"
    rf"|(?<=[{HAN}])(?<=[啊呀吧了啦哈呢吗])转发微博。?$"
    rf"|(?<=[。！？!?…~])[{HAN}]{{1,3}}\]$"  # half an emoticon code
    # A sign that led to something, and is no part of a face.
    rf"|(?<=[{HAN}。！？!?…~）】”])(?: ?[:：#@\]/]| ?-{{0,2}}>{{2,}})$"
)
# Cheap tests, true of every text that the search after them can match.
ENDING_SIGN = re.compile(
    r"[:：>→戳在#@\]/]$|via|VIA|by|cr[.:：]|来自|分享|关注$|详情请|微博|链接|>>"
)


def cut_leftovers(text: str) -> str:
    if "@" in text or "＠" in text:
        text = CHAIN.sub("", text)
    if opening := OPENING.match(text):
        text = text[opening.end() :]
    if "/" in text:
        text = SLASH_CODE.sub("", text)
    text = CREDIT.sub("", text)
    tail = max(0, len(text) - TAIL_CHARS)
    if ENDING_SIGN.search(text, tail) and (ending := ENDING.search(text, tail)):
        is_closing = ending[0].endswith("]") and "[" in text  # of a whole bracket
        return text if is_closing else text[: ending.start()]
    return text
