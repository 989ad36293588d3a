"""Parse replies into the few facts that the crawler needs, without names, places or avatars.

A parser that misses a key raises, so that a changed site is never read as an empty one.
"""

import re
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from parsel import Selector

Json = dict[str, Any]

BOTS = {"5762999670"}  # 评论罗伯特
HIDDEN = re.compile("精选|防火墙|过滤|不展示")
LINK = re.compile(r"https?://[!-~]+")
# The site takes the whole run of name characters for the name. An e-mail address is no mention.
MENTION = re.compile(r"(?!(?<=[A-Za-z0-9])@[A-Za-z0-9-]+\.[A-Za-z0-9])@[\w·-]+")
# A timeline also lists posts that its user liked or commented on, wherever that happened.
INSERTED = re.compile(r"profile_insert_type\W+(like|comment)_status")
INSERTED_TITLE = re.compile("赞过|评论过")
NO_WORDS = {"", "转发微博", "轉發微博", "Repost", "图片评论"}


class Post(NamedTuple):
    id: str
    skip: str = ""  # why it can never give a pair
    author: str = ""
    created: int | None = None  # Unix seconds
    text: str = ""
    comments: int = 0
    long: bool = False  # the text may be cut off
    cut: bool = False  # the text is not known to be whole
    in_order: bool = False  # its place in a timeline follows its time


class Comment(NamedTuple):
    floor: int
    author: str
    text: str
    bot: bool


class Listing(NamedTuple):
    """A page of a timeline or of the hot feed."""

    items: list[Post]
    cursor: str
    limited: bool = False  # the author shows only recent posts


class CommentPage(NamedTuple):
    items: list[Comment]
    cursor: str  # empty at the end
    hidden: bool  # the site says that it withholds some


class SearchPage(NamedTuple):
    items: dict[str, int | None]  # comment counts, where shown, by post id
    last_page: int


def plain_text(text: str) -> str:
    """The text without invisible marks, and with each @name hidden."""
    # Cutting a post can split an emoji, which leaves half a surrogate pair.
    text = text.encode(errors="ignore").decode().replace("\u200b", "")
    return MENTION.sub("@用户", text).strip()


def has_words(text: str) -> bool:
    """Whether the text is more than a link or a stock repost line."""
    return LINK.sub("", text).strip() not in NO_WORDS


def numeric_id(value: Any) -> str:
    return str(int(value))


def cursor_of(value: Any) -> str:
    """The next page's cursor, or an empty string where there is none."""
    return "" if value in (None, 0, "0") else str(value)


def post(item: Json) -> Post:
    post_id = numeric_id(item.get("idstr") or item["id"])
    if item.get("deleted") or not item["user"]:
        return Post(post_id, "deleted")
    text = plain_text(item["text_raw"])
    advert = bool(item.get("isAd")) or "mark_ad" in str(item.get("mark"))
    reasons = {
        "not_public": item["visible"]["type"] != 0,
        "advert": advert,
        "repost": "retweeted_status" in item,
        "no_text": not has_words(text),
    }
    cut = "text" not in item or item["text"].rstrip().endswith("展开</span>")
    return Post(
        post_id,
        skip=next((reason for reason, holds in reasons.items() if holds), ""),
        author=user_of(item),
        created=int(parsedate_to_datetime(mail_date(item["created_at"])).timestamp()),
        text=text,
        comments=int(item["comments_count"]),
        long=bool(item.get("isLongText")) or (cut and "text" in item),
        cut=cut,
        in_order=not (advert or item.get("isTop") or is_inserted(item)),
    )


def is_inserted(item: Json) -> bool:
    """Whether a timeline lists the post because its user liked it or commented on it."""
    extra, title = str(item.get("analysis_extra")), str(item.get("title"))
    return bool(INSERTED.search(extra) or INSERTED_TITLE.search(title))


def mail_date(created_at: str) -> str:
    """The site's date in the order of an e-mail's.

    The mail parser knows English names in every locale, unlike `strptime`.
    """
    _, month, day, clock, offset, year = created_at.split()
    return f"{day} {month} {year} {clock} {offset}"


def user_of(item: Json) -> str:
    return numeric_id(item["user"].get("idstr") or item["user"]["id"])


def timeline(reply: Json) -> Listing:
    data = reply["data"]
    limited = bool(data.get("bottom_tips_visible") and data.get("bottom_tips_text"))
    return Listing([post(item) for item in data["list"]], cursor_of(data.get("since_id")), limited)


def hot_feed(reply: Json) -> Listing:
    return Listing([post(item) for item in reply["statuses"]], cursor_of(reply.get("max_id")))


def long_text(reply: Json) -> str:
    """A long post's whole text, or an empty string if the site has no more to give."""
    return plain_text(reply["data"]["longTextContent"]) if reply["data"] != {} else ""


def comment(item: Json) -> Comment:
    floor = int(item["floor_number"])
    if not item.get("user"):
        return Comment(floor, "", "", bot=False)
    author = user_of(item)
    bot = author in BOTS or bool(re.search("ai_type:[1-9]", str(item.get("analysis_extra"))))
    return Comment(floor, author, plain_text(item["text_raw"]), bot)


def comments(reply: Json) -> CommentPage:
    """A page of top-level comments. Replies, which are nested or have floor 0, are left out."""
    if not isinstance(reply["data"], list):
        raise TypeError("data")
    found = [one for one in map(comment, reply["data"]) if one.floor > 0]
    hidden = bool(HIDDEN.search(reply.get("trendsText") or ""))
    return CommentPage(found, cursor_of(reply.get("max_id")), hidden)


def search(html: str) -> SearchPage:
    """The posts on a page of search results, and the last page that its pager offers."""
    page = Selector(html)
    cards = page.css('div.card-wrap[action-type="feed_list_item"][mid]')
    # Beside the no-result box the site may show posts that it recommends instead.
    if page.css("div.card-no-result"):
        cards = cards[:0]
    elif not cards:
        raise ValueError("neither results nor the no-result box")
    counts: dict[str, int | None] = {}
    for card in cards:
        links = card.css('a[action-type="feed_list_comment"]')
        label = "".join(links[-1:].css("::text").getall())
        digits = re.fullmatch(r"\W*(?:评论)?\s*(\d*)\s*", label) if label.strip() else None
        counts[numeric_id(card.attrib["mid"])] = int(digits[1] or 0) if digits else None
    pager = page.css("ul.s-scroll a::attr(href), a.next::attr(href)").re(r"[?&]page=(\d+)")
    return SearchPage(counts, max([1, len(page.css("ul.s-scroll > li")), *map(int, pager)]))
