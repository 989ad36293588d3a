"""The names that people and their tools give to columns, as `columns.plain` spells them."""

import re


def one_of(names: str) -> re.Pattern[str]:
    return re.compile("|".join(names.split()))


NUMBER = r"[_.-]?[\d一二三四五六七八九十]{0,3}"
QUESTION = re.compile(
    r"(?:(?:客户|顾客|用户|买家|访客|常见|标准|標準|知识|主|faq)?"
    r"(?:[问問][题題法句]?|提[问問]|質問)(?:标题|名称|列表)?"
    rf"|(?:(?:standard|main|user|customer|faq)_?)?questions?(?:_?text)?|q|patterns){NUMBER}"
)
ANSWER = re.compile(
    r"(?:(?:标准|標準|机器人|客服|默认|参考|建议|推荐|官方|问题|文本|自动)?"
    r"(?:答案|回答|回复|答复|回覆)(?:内容|內容|文本|话术)?|分段内容"
    r"|(?:(?:standard|bot|faq)_?)?(?:answer|reply|response)(?:_?(?:text|content))?)(?:_?1|一)?"
)
# Further ways to ask a row's question. Related (关联) and opposite (反例) questions are not.
SIMILAR = re.compile(
    r"(?:(?:相似|类似|類似|相近|扩展|擴展|拓展|同义|近似|泛化)(?:[问問][题題法句]?|说法)(?:列表)?"
    r"|(?:其他|其它|更多)(?:问法|说法)|paraphrases?"
    rf"|(?:similar|alternative|alternate|alt|extended)_?(?:questions?|queries|query|q)){NUMBER}"
)
# Each side's names in tiers: one counts only when no name of an earlier tier is there.
CONTEXT = (
    one_of(
        "context contexts question questions q query prompt post instruction ask src user human "
        "问题 问 提问 问句 标准问 标准问题 用户问题 常见问题 问题描述 上文 上下文 帖子 微博 原文 "
        "問題 問 提問"
    ),
    QUESTION,
    one_of(
        "input source message text content title request utterance "
        "输入 用户 客户 用户输入 标题 正文 内容 微博正文 微博内容 帖子内容 輸入 標題"
    ),
    one_of("问题内容 提问内容 咨询内容 知识标题 分段标题"),
)
RESPONSE = (
    one_of(
        "response responses answer answers a reply replies output completion tgt assistant bot "
        "回答 答案 答 回复 答复 回应 标准答案 标准回答 回复内容 下文 回覆 答覆 回應"
    ),
    ANSWER,
    one_of("comment target 评论 评论内容 输出 机器人 客服 解答 話術 话术 評論 輸出"),
)
# Beside a question or a heading, an owner's answer may be called its content.
HEADING = one_of("title 标题 標題 知识标题")
BODY = one_of("content 内容 內容 正文 知识内容")
TITLE = "分段标题"  # MaxKB: it stands in for a missing question
THREAD = ("thread_id", "post_id", "weibo_id", "note_id")
YES = {"true", "1", "yes", "y", "是"}
NO = {"false", "0", "no", "n", "否"}
OFF = {"停用", "已停用", "禁用", "已禁用", "下线", "已下线", "失效", "已失效", "未启用", "disabled"}
# By a column's name, the values that switch its row off.
SWITCHES = {
    **dict.fromkeys(["是否停用", "是否禁用", "停用", "disabled", "is_disabled"], YES | OFF),
    **dict.fromkeys(["是否启用", "是否生效", "启用", "enabled", "is_enabled"], NO | OFF),
    **dict.fromkeys(["状态", "启用状态", "生效状态", "status"], OFF),
}
ALL_ANSWERS = "是否全部回复"  # WeKnora: the answers of a cell are all sent, rather than one of them
