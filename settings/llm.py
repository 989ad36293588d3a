"""The language model that the system `llm` asks."""

from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from .section import Section

LLM = "llm"  # the name of the system, of its replies' source and of this section
KEY_VARIABLE = "HUIYING_LLM_API_KEY"


class LlmSettings(Section):
    """A language model for small talk. Read when a bot starts, and kept in no release."""

    url: SecretStr | None = Field(
        None,
        description="An OpenAI-compatible address, such as `http://127.0.0.1:11434/v1`. "
        f"Its key, if it needs one, goes in `{KEY_VARIABLE}`.",
    )
    model: str | None = Field(None, description="The model's name at that address.")
    persona: str = Field(
        "你是一个友善的聊天伙伴。", description="Who the bot is, in words addressed to the model."
    )
    examples: int = Field(5, ge=0, le=20, description="Nearest stored pairs that it is shown.")
    timeout: float = Field(
        15, gt=0, le=600, description="Seconds that a reply may take before `default` answers."
    )
    max_tokens: int = Field(
        1024, ge=0, description="The most that it may write, thoughts included. 0 sends no limit."
    )
    temperature: float | None = Field(None, ge=0, le=2, description="By default the server's own.")
    parallel: int = Field(4, ge=1, le=64, description="Queries of one batch that are sent at once.")

    @field_validator("url")
    @classmethod
    def checked_url(cls, url: SecretStr | None) -> SecretStr | None:
        if not url:
            return None
        if not is_base_url(url.get_secret_value()):
            raise ValueError("write it as http://127.0.0.1:11434/v1, with no space, ? or #")
        return url


def is_base_url(url: str) -> bool:
    """Whether a path can be added to it. A query is refused, since logs would show a key in it."""
    try:
        parts = urlsplit(url)
        has_host = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    # An @ in the path is the end of a password that has a slash in it.
    return bool(has_host) and url.isprintable() and not (set(url) & set(" ?#") or "@" in parts.path)


def local_system(name: str) -> str:
    """The system that stands in for this one when no language model is asked."""
    return "default" if name == LLM else name
