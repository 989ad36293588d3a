"""What is held out, and how the bot answers."""

from typing import Annotated, Literal

from pydantic import Field

from .section import Section

Line = Annotated[str, Field(min_length=1)]
NEUTRAL_REPLIES = ["是吗？", "真的吗？", "哦？是吗", "怎么说？展开讲讲"]
NEUTRAL_ANSWERS = ["你觉得呢？", "你说呢？", "这个嘛，你猜？", "你猜猜看？"]


class SplitSettings(Section):
    """Which pairs are held out from training."""

    valid: str | None = Field(None, description="A validation file, in place of held-out threads.")
    test: str | None = Field(None, description="A test file, in place of held-out threads.")
    valid_percent: float = Field(2, gt=0, le=25, description="Threads held out for validation.")
    test_percent: float = Field(3, gt=0, le=25, description="Threads held out for testing.")


class ChatSettings(Section):
    """How a release answers. Changing these retrains nothing."""

    system: Literal["default", "paper", "llm"] = Field(
        "default",
        description="Who answers when no system is named: `default`, `paper` or [`llm`](llm.md).",
    )
    k: int = Field(5, ge=1, le=50, description="Contexts retrieved for a query.")
    beam_width: int = Field(5, ge=1, le=20, description="Beams kept while generating.")
    block_words: list[Line] = Field(
        [], description="No reply holds any of these, in any script, width or case."
    )
    fallback: str = Field(
        "抱歉，这个我不知道。", min_length=1, description="Said when the bot has no answer."
    )
    silent_fallback: bool = Field(
        default=False,
        description="Give OpenAI clients an empty reply in place of `fallback`, for group chats.",
    )
    neutral_share: float = Field(
        0.1, ge=0, le=0.5, description="The most small talk, as a share, that gets a neutral line."
    )
    neutral_replies: list[Line] = Field(NEUTRAL_REPLIES, description="Said when no reply fits.")
    neutral_answers: list[Line] = Field(NEUTRAL_ANSWERS, description="The same, to a question.")
    variety: float = Field(
        0, ge=0, description="Pick at random among replies that score this near the best; try 1."
    )
    seed: int = Field(0, description="Seed of that pick.")
