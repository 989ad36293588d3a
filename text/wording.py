"""Huiying's own words for people to read, in English and Chinese."""

from typing import Self


class Wording(str):
    """An English string that carries its Chinese.

    Formatting or joining it gives a plain string, so build both languages side by side:
    `Wording(f"It is curated: {how}.", f"这是自定义问答：{how.chinese}。")`.
    """

    chinese: str

    def __new__(cls, english: str = "", chinese: str = "") -> Self:
        wording = super().__new__(cls, english)
        wording.chinese = chinese
        return wording


def in_chinese(text: str) -> str:
    """A wording's Chinese. Any other text, such as a name or a figure, stays as it is."""
    return text.chinese if isinstance(text, Wording) else text
