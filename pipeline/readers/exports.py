"""Exports of weibo-crawler and MediaCrawler: posts in some files, their comments in others."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...storage.errors import UserError
from ...storage.pairs import Pair
from .columns import plain
from .delimited import TITLE_ROWS, head_rows, split_rows
from .document import MAX_HISTORY, Document
from .entries import Entries, Entry, entries_on_disk
from .nested import is_json, json_records
from .records import text_of
from .tables import filled

REPLY_TO = re.compile(r"回复\s?@([^:：\s]{1,40})\s?[:：]")


class Layout(NamedTuple):
    tool: str
    id: str
    text: str
    post: str = ""  # only comments have one
    sign: str = ""  # a further column that tells it from an ordinary table

    @property
    def needs(self) -> set[str]:
        return set(filter(None, self[1:]))


LAYOUTS = (
    Layout("mediacrawler", "comment_id", "content", post="note_id"),
    Layout("mediacrawler", "note_id", "content"),
    Layout("weibo-crawler", "id", "text", post="weibo_id"),
    Layout("weibo-crawler", "id", "正文", sign="bid"),
    Layout("weibo-crawler", "id", "text", sign="bid"),
)


def layout_for(names: Sequence[str]) -> Layout | None:
    present = {plain(name) for name in names}
    return next((layout for layout in LAYOUTS if layout.needs <= present), None)


def delimiter_of(document: Document) -> str | None:
    for delimiter in ",;\t":
        if any(map(layout_for, head_rows(document, delimiter)[:TITLE_ROWS])):
            return delimiter
    return None


def fields_in(document: Document) -> Iterator[tuple[int, dict[str, str]]]:
    if is_json(document):
        for number, record in json_records(document):
            fields = record if isinstance(record, dict) else {}
            yield number, {key.lower(): text_of(value) for key, value in fields.items()}
    elif delimiter := delimiter_of(document):
        rows = filled(split_rows(document, document.lines(), delimiter))
        header = [plain(name) for name in next((row for _, row in rows if layout_for(row)), [])]
        for number, row in rows:
            if any(row[len(header) :]):
                document.malformed(number, f"{len(row)} cells in a table of {len(header)} columns")
            elif plain(row[0]) != header[0] or not layout_for(row):
                yield number, dict(zip(header, row, strict=False))


def layout_of(document: Document) -> Layout | None:
    if not is_json(document):
        delimiter = delimiter_of(document)
        rows = head_rows(document, delimiter) if delimiter else []
        return next(filter(None, map(layout_for, rows)), None)
    if not re.search('"(note_id|weibo_id|bid)"', document.head):
        return None
    trial = Document(document.location, document.settings)  # with a tally of its own
    layouts = (layout_for(list(fields)) for _, fields in islice(fields_in(trial), 5))
    return next(filter(None, layouts), None)


def made_by(tool: str, document: Document) -> bool:
    layout = layout_of(document)
    return layout is not None and layout.tool == tool


def load(document: Document, file: int, layout: Layout, entries: Entries) -> None:
    for number, fields in fields_in(document):
        own, post, parent = (
            fields.get(key, "").strip().removesuffix(".0")
            for key in (layout.id, layout.post or layout.id, "parent_comment_id")
        )
        if any(re.fullmatch(r"\d(\.\d+)?[eE]\+?\d+", value) for value in (own, post, parent)):
            document.malformed(number, "an id in exponent form; use the export, not Excel's copy")
        elif not (own and post):
            document.malformed(number, "no id")
        else:
            entry = Entry(
                own,
                file,
                number,
                fields.get(layout.text, ""),
                post,
                None if parent in (own, post, "0", "") else parent,
                fields.get("user_screen_name", "").strip(),
                fields.get("creator_hash", ""),
            )
            document.skip("repeated rows", not entries.add(entry))


def find_parents(comments: Entries) -> None:
    """Without a parent column, `回复@name:` tells which comment a reply answers."""
    for post in comments.posts():
        latest: dict[str, str] = {}
        # Ids grow with time, while files are often in order of likes.
        for comment in sorted(comments.under(post), key=lambda entry: (len(entry.id), entry.id)):
            addressed = comment.name and REPLY_TO.match(comment.text.lstrip())
            if addressed and not comment.parent:
                comments.replace(comment._replace(parent=latest.get(addressed[1], "")))
            latest[comment.name] = comment.id


def read_export(documents: Sequence[Document]) -> Iterator[Pair]:
    layouts = [layout_of(document) for document in documents]
    if {layout and bool(layout.post) for layout in layouts} != {True, False}:
        raise UserError(
            f"{documents[0].name}: a crawler's export needs both its posts file and its comments "
            "file. Name them together, or their folder."
        )
    with entries_on_disk() as posts, entries_on_disk() as comments:
        for file, (document, layout) in enumerate(
            zip(documents, filter(None, layouts), strict=True)
        ):
            load(document, file, layout, comments if layout.post else posts)
        find_parents(comments)
        for comment in comments:
            yield from comment_pair(documents[comment.file], comment, posts, comments)
        unanswered = sum(next(comments.under(post), None) is None for post in posts.posts())
        documents[0].skip("posts without comments", unanswered)


def comment_pair(
    document: Document, comment: Entry, posts: Entries, comments: Entries
) -> Sequence[Pair]:
    post, parent = posts.get(comment.post), comments.get(comment.parent)
    if post is None:
        document.skip("comments whose post is missing")
        return ()
    if comment.parent is not None and parent is None:
        document.skip("replies whose comment is missing")
        return ()
    thread: list[str] = []
    while parent and len(thread) < MAX_HISTORY:
        thread.insert(0, parent.text)
        parent = comments.get(parent.parent)
    *history, context = post.text, *thread
    return document.pair(
        comment.number, context, comment.text, comment.post, history, comment.author_hash
    )
