from pydantic import Field, field_validator

from .section import Section


class ReadSettings(Section):
    """How corpus files are read."""

    format: str | None = Field(
        default=None,
        description="The format of the corpus files. By default, found from the content.",
    )
    encoding: str | None = Field(
        default=None,
        description="The encoding of the corpus files, if not UTF-8, GB18030 or UTF-16.",
    )
    context_column: str | None = Field(
        default=None,
        description="The column of contexts: its name, or its number if there is no header.",
    )
    response_column: str | None = Field(
        default=None,
        description="The column of responses: its name, or its number if there is no header.",
    )
    speaker: str | None = Field(
        default=None,
        description="In chat logs, keep only this speaker's replies: a name, an account, or `me`.",
    )
    max_pairs: int | None = Field(
        default=None,
        ge=1,
        description="Stop reading each corpus file or URL after this many pairs.",
    )

    @field_validator("encoding")
    @classmethod
    def known_encoding(cls, name: str | None) -> str | None:
        try:
            "x".encode(name or "utf-8")
        except LookupError:
            raise ValueError("name an encoding such as utf-8, gb18030 or big5") from None
        return name
