"""What the bot must not leave to a stranger's line."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from .section import Section

Topic = Literal["politics", "religion", "groups", "sex", "doses", "crime", "investment"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
Text = Annotated[str, Field(pattern=r"\S")]

CRISIS_REPLY = (
    "听起来情况很不容易，谢谢你说出来。我是个机器人，给不了真正的帮助，但有人可以："
    "如果你或身边的人正有危险，请马上拨打 120（急救）或 110（报警）；"
    "心里难受，可以拨打心理援助热线 12356（有的地区不是全天接听）。"
    "也请现在就告诉一位你信任的人，不要一个人扛着。"
)
AFTER_CRISIS_REPLY = (
    "我还是放心不下。我只是个机器人，如果危险或难受还没过去，"
    "请联系刚才说的求助方式，或者找一位信任的人陪着你。"
)


class TriageSettings(Section):
    """What gets a fixed line or a curated answer before any small talk. No network is retrained."""

    encoder: Text = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="A sentence-transformers model: a hub id, a folder, or `none`.",
    )
    crisis_reply: Text = Field(CRISIS_REPLY, description="Said to someone in danger.")
    after_crisis_reply: Text = Field(
        AFTER_CRISIS_REPLY, description="Said in place of small talk for six turns after that."
    )
    declined_topics: list[Topic] = Field(
        list(TOPICS), description="The built-in topics that get `declined_reply`."
    )
    declined_words: list[Text] = Field(
        [], description="A message that holds one of these is declined too."
    )
    declined_examples: list[Text] = Field(
        [], description="So is a message that means much the same as one of these."
    )
    declined_reply: Text = Field(
        "这个话题我不方便发表意见或给建议，我们聊点别的吧。",
        description="Said to a declined topic.",
    )
    suggestion_reply: Text = Field(
        "你是想问下面的问题吗？回复序号就可以：", description="Said above suggested questions."
    )
    small_talk: bool = Field(
        default=True, description="Make small talk. If false, it gets `chat.fallback`."
    )
