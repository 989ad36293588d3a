"""What `why` says of the language model. It never quotes the server, the address or the key."""

from ...text.wording import Wording

WRITTEN = Wording("The language model wrote it.", "它是语言模型写的。")
BUSY = Wording("Too many requests wait for the language model.", "等待语言模型的请求太多。")
TOO_SLOW = Wording("The language model took over llm.timeout.", "语言模型用时超过 llm.timeout。")
STALLED = Wording("The language model has stopped answering.", "语言模型不再响应。")
NO_COMPLETION = Wording("llm.url sent no chat completion.", "llm.url 返回的不是对话回复。")
CUT_OFF = Wording(
    "The language model was cut off at llm.max_tokens.", "语言模型写到 llm.max_tokens 时被截断。"
)
EMPTY = Wording("The language model's reply is empty.", "语言模型的回复是空的。")
TOO_LONG = Wording("The language model's reply is too long.", "语言模型的回复太长。")
UNSAFE = Wording("The language model's reply may not be said.", "语言模型的回复不能说出口。")


def refused(status: int) -> Wording:
    return Wording(f"llm.url answered with status {status}.", f"llm.url 返回了状态码 {status}。")


def unreachable(error: Exception) -> Wording:
    """It names only the error's type, since its text may quote a header."""
    name = type(error).__name__
    return Wording(f"llm.url could not be reached ({name}).", f"连接不上 llm.url（{name}）。")
