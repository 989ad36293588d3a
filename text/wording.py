"""Huiying's own words for people to read, in English and Chinese."""

from collections.abc import Mapping
from typing import Any, Self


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


def both_languages(name: str, text: str) -> dict[str, str]:
    """A wording as two fields of JSON, such as `why` in English and `why_zh` in Chinese."""
    return {name: str(text), f"{name}_zh": in_chinese(text)}


def read_wording(record: Mapping[str, Any], name: str) -> Wording:
    """The wording that `both_languages` wrote. A record without the Chinese gives its English."""
    return Wording(record[name], record.get(f"{name}_zh", record[name]))
