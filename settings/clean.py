from pathlib import Path

from pydantic import Field

from .section import Section


class CleanSettings(Section):
    """Rules that look at one pair."""

    invisible: bool = Field(
        default=True, description="Cut zero-width, control and private characters."
    )
    html: bool = Field(default=True, description="Decode HTML entities and cut tags.")
    traditional: bool = Field(default=True, description="Turn Traditional Chinese into Simplified.")
    placeholders: bool = Field(default=True, description="Cut marks such as `_url_` and `<s>`.")
    repost_chains: bool = Field(default=True, description="Cut everything from `//@` on.")
    links: bool = Field(default=True, description="Cut links.")
    personal_data: bool = Field(
        default=True,
        description="Cut contact details, addresses and ID numbers; drop a reply that held any.",
    )
    stock_phrases: bool = Field(
        default=True, description="Cut what Weibo adds, such as `(分享自…)`."
    )
    leftovers: bool = Field(
        default=True, description="Cut credits, and the words and signs that led to a link."
    )
    mentions: bool = Field(default=True, description="Cut `@name` and `回复@name:`.")
    emoticons: bool = Field(default=True, description="Cut emoticon codes such as `[哈哈]`.")
    topics: bool = Field(default=True, description="Turn `#topic#` into its words.")
    token_spaces: bool = Field(
        default=True, description="Join text that is spaced by word or character."
    )

    meaningless: bool = Field(
        default=True, description="Drop replies such as `。。。` and `转发微博`."
    )
    too_long: bool = Field(default=True, description="Drop pairs over the two length limits.")
    abuse: bool = Field(default=True, description="Drop pairs with abuse or obscenity.")
    advert: bool = Field(default=True, description="Drop pairs with an advert.")
    copies_context: bool = Field(
        default=True, description="Drop replies that repeat their context."
    )
    max_context_chars: int = Field(default=300, ge=1, description="Longest context kept, once cut.")
    max_response_chars: int = Field(default=140, ge=1, description="Longest reply kept, once cut.")

    @property
    def switched_off(self) -> list[str]:
        return sorted(name for name, value in self if value is False)


class DedupeSettings(Section):
    """Rules that look at the whole corpus."""

    duplicate: bool = Field(
        default=True, description="Drop a pair that is identical to an earlier one."
    )
    near_duplicate: bool = Field(
        default=True,
        description="Drop a pair that differs from an earlier one only in punctuation or case.",
    )
    max_per_context: int = Field(
        default=30, ge=0, description="Replies kept per context; 0 keeps all."
    )
    max_reply_copies: int = Field(
        default=50, ge=0, description="Copies of one reply kept in a large corpus; 0 keeps all."
    )
    max_reply_share: float = Field(
        default=0.0002,
        ge=0,
        le=1,
        description="Share of the corpus that a reply may take, if that is more.",
    )
    large_corpus: int = Field(default=2000, ge=0, description="Pairs from which copies are capped.")


class SegmentSettings(Section):
    """Word segmentation."""

    dictionary: Path | None = Field(
        default=None,
        description="A jieba user dictionary: a word per line, with an optional frequency.",
    )
