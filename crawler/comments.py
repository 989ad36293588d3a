"""Find a post's first usable comments by floor number, in whatever order the pages come."""

from dataclasses import dataclass, field
from itertools import count, takewhile

from .parse import Comment, CommentPage, has_words

PAGE_SIZE = 20
EMPTY_PAGES = 3


@dataclass
class FloorSearch:
    """Gathers one post's comments page by page, until its first usable ones are certain.

    A comment's floor is its place in the order of arrival, from 1.
    """

    author: str
    wanted: int
    page_budget: int
    floors: dict[int, Comment] = field(default_factory=dict)
    cursors: list[str] = field(default_factory=list)
    empty_pages: int = 0
    hidden: bool = False
    ended: str = ""  # why no further page is needed

    def add(self, page: CommentPage) -> None:
        """Take in a page, and set `ended` if no other is needed."""
        self.floors |= {comment.floor: comment for comment in page.items}
        self.hidden |= page.hidden
        self.empty_pages = 0 if page.items else self.empty_pages + 1
        if len(self.confirmed()) >= self.wanted:
            self.ended = "found"
        elif self.hidden and not (page.cursor and page.items):
            self.ended = "comments_hidden"
        elif not page.cursor:
            self.ended = "end_of_list"
        elif page.cursor in self.cursors or self.empty_pages >= EMPTY_PAGES:
            self.ended = "comments_cut_short"
        elif len(self.cursors) + 1 >= self.page_budget:
            self.ended = "too_many_comments"
        self.cursors.append(page.cursor)

    def usable(self, floors: list[int]) -> list[Comment]:
        """The comments on these floors that have words, and are not a bot's or the author's."""
        return [
            comment
            for comment in (self.floors[floor] for floor in floors)
            if not comment.bot and comment.author != self.author and has_words(comment.text)
        ]

    def confirmed(self) -> list[Comment]:
        """Usable comments with every lower floor seen."""
        return self.usable(list(takewhile(self.floors.__contains__, count(1))))

    def result(self) -> tuple[list[Comment], str]:
        """The comments and how sure the first one is, or no comments and the reason."""
        confirmed = self.confirmed()
        visible = self.usable(sorted(self.floors)) if self.ended == "end_of_list" else confirmed
        chosen = visible[: self.wanted]
        if confirmed:
            return chosen, "floor_1" if confirmed[0].floor == 1 else "first_usable"
        if self.ended != "end_of_list":
            return [], self.ended
        if not chosen:
            return [], "no_usable_comment" if self.floors else "no_comments"
        # More than a page of missing floors is a limit on the list's depth, not a few deletions.
        if min(self.floors) > PAGE_SIZE + 1:
            return [], "comments_cut_short"
        return chosen, "lowest_visible"
