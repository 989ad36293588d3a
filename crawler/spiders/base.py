"""What all spiders do: queue the posts that they list, and turn each into its pairs.

A spider awaits each reply itself. Scrapy's scheduler, which forgets pages after a kill, holds
nothing.
"""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from .. import parse
from ..authors import salted_hash
from ..client import parse_reply
from ..comments import PAGE_SIZE, FloorSearch
from ..endpoints import DAY
from ..engine import SequentialSpider
from ..failures import CrawlError, Reaction, Reply, ShapeError
from ..parse import Post
from ..session import Session, Target
from ..shards import SHARD_PAIRS, Row

Page = TypeVar("Page", parse.Listing, parse.SearchPage)

RECHECKED_REASONS = {"no_comments", "no_usable_comment", "comments_cut_short", "text_cut_off"}
RETRIED_REASONS = {"bad_request", "comments_missing"}
MAX_ERRORS_IN_A_ROW = 20


class WeiboSpider(SequentialSpider):
    """Crawls one target. A subclass lists its posts, and this class collects their pairs."""

    dated = True  # the date range applies

    def __init__(self, session: Session, target: Target) -> None:
        super().__init__(session.client)
        self.session = session
        self.target = target
        self.options = session.settings
        self.frontier = session.frontier
        self.urls = session.client.urls
        self.key = session.key(target)
        self.recheck_seconds = self.options.recheck_days * DAY
        self.position: dict[str, Any] = {}  # how far the listing has got; saved with each page

    async def list_posts(self) -> str:
        """List the target's new posts, collect them, and say why the listing ended."""
        raise NotImplementedError

    async def work(self) -> None:
        """Finish the pending posts, list the new ones, then recheck those that gave no pair."""
        self.position = self.frontier.begin(self.key, self.options.comment_pages)
        dates = f"{self.options.since} {self.options.until}"
        if self.position.get("dates") != dates:
            self.position = {"dates": dates}
        await self.queue_and_collect([])
        ended = await self.list_posts()
        for state in ("waiting", "failed"):
            for post_id in self.frontier.posts_to_recheck(self.key, state, self.session.began):
                await self.collect(post_id, failed_before=state == "failed")
        self.target.ended = ended

    def nothing_visible(self) -> str:
        """Report a gap: the target shows no post, which is also how throttling looks."""
        self.target.gaps.append(
            "It shows no post. The site may be throttling, so look in a browser: "
            "wait some hours, or else mend or remove the target."
        )
        return "nothing visible"

    def queue(self, ids: Collection[str]) -> None:
        """Save the position, together with these posts as pending."""
        pages = self.options.comment_pages
        self.session.reclaim(ids)
        self.frontier.advance(self.key, self.position, ids, self.session.began, pages)
        self.session.report_progress()

    async def queue_and_collect(self, posts: Iterable[Post]) -> None:
        """Queue those of these posts that are wanted, then collect all that are pending."""
        listed = {post.id: post for post in posts if self.wants(post)}
        self.queue(listed)
        await self.collect_pending(listed)

    async def collect_pending(self, listed: Mapping[str, Post]) -> None:
        """Collect the pending posts. Those in `listed` need no request for the post itself."""
        for post_id in self.frontier.pending(self.key):
            await self.collect(post_id, listed.get(post_id))

    def wants(self, post: Post) -> bool:
        """Whether the post belongs to this target and to the range of dates."""
        if not self.dated or post.created is None:
            return True
        return self.session.start <= post.created < self.session.end

    def note_full_page(self, url: str) -> None:
        """Note an address that has posts, for `listing` to test for throttling."""
        self.session.known_full_pages[self.name] = url

    async def listing(self, url: str, parser: Callable[[Any], Page]) -> Page:
        """Fetch a page of posts. If it is empty, rule out throttling and ask once more.

        Throttling looks just like the end of a list, but it also empties a page that had posts.
        """
        full = self.session.known_full_pages.get(self.name)

        def not_empty(reply: Reply) -> None:
            if not parse_reply(str(full), reply, parser).items:
                raise ShapeError("an empty list where there were posts before")

        get = partial(self.client.get, url, parser)
        if (page := await get()).items:
            return page
        if full:
            await self.client.fetch(full, not_empty)
        return await get()

    async def collect(
        self, post_id: str, post: Post | None = None, failed_before: bool = False
    ) -> None:
        """Fetch a post's pairs, and record how that went."""
        requests, forgotten = self.client.requests, self.session.forgotten
        if forgotten.lists("posts", post_id):
            self.record_outcome(post_id, "forgotten")
            return
        try:
            post = post or await self.client.get(self.urls.post(post_id), parse.post)
            if not self.wants(post):
                self.frontier.drop(post_id)  # another target or range of dates may want it
                return
            rows, reason = await self.pairs_of(post)
            # Its comments may all be deleted, but a throttled list is just as empty.
            if reason == "no_comments" and post.comments and not failed_before:
                raise CrawlError(Reaction.SKIP, "comments_missing")
        except CrawlError as error:
            self.record_failure(post_id, error, failed_before)
            return
        if self.client.requests > requests:
            self.session.errors_in_a_row = 0
        kept = [row for row in rows if not forgotten.covers(row)]
        reason = "forgotten" if rows and not kept else reason
        self.record_outcome(post_id, reason, post.created, post.created, kept)

    def record_failure(self, post_id: str, error: CrawlError, failed_before: bool) -> None:
        """Record a failed post. A block, or too many failures in a row, stops the crawl."""
        if error.reaction is not Reaction.SKIP:
            self.frontier.record_outcome(
                post_id, "failed", "blocked", None, self.options.comment_pages
            )
            raise error
        self.record_outcome(post_id, str(error))
        self.session.errors_in_a_row += not failed_before
        if self.session.errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
            raise CrawlError(
                Reaction.STOP,
                f"Weibo refused {MAX_ERRORS_IN_A_ROW} posts in a row (the last as {error}). "
                "Run `huiying crawl --check`; if it passes, crawl again to go on.",
            )

    def record_outcome(
        self,
        post_id: str,
        reason: str,
        earliest: int | None = None,
        latest: int | None = None,
        rows: list[Row] | None = None,
    ) -> None:
        """Record the pairs of a post made between `earliest` and `latest`, or why it has none."""
        if rows:
            state = "stored"
        elif reason in RECHECKED_REASONS and (latest or 0) > time.time() - self.recheck_seconds:
            state = "waiting"
        else:
            state = "failed" if reason in RETRIED_REASONS else "skipped"
        rows = rows or []
        self.frontier.record_outcome(
            post_id, state, reason, earliest, self.options.comment_pages, rows
        )
        self.target.pairs += len(rows)
        self.client.pairs += len(rows)
        if not rows:
            self.target.skipped[reason] += 1
        elif self.client.pairs % SHARD_PAIRS < len(rows):
            self.frontier.export()
        self.session.report_progress()

    async def pairs_of(self, post: Post) -> tuple[list[Row], str]:
        """The post's pairs and how the first was found, or none and the reason."""
        if post.skip or not post.comments:
            return [], post.skip or "no_comments"
        if post.comments > PAGE_SIZE * self.options.comment_pages:
            return [], "too_many_comments"
        search = FloorSearch(
            post.author, self.options.comments_per_post, self.options.comment_pages
        )
        while not search.ended:
            cursor = search.cursors[-1] if search.cursors else ""
            url = self.urls.comments(post.id, post.author, cursor)
            search.add(await self.client.get(url, parse.comments))
        comments, found = search.result()
        if not comments:
            return [], found
        text = post.text
        if post.long:
            whole = await self.client.get(self.urls.long_text(post.id), parse.long_text)
            if post.cut and not whole:
                return [], "text_cut_off"
            text = whole or text
        return [
            Row(
                context=text,
                response=comment.text,
                thread_id=post.id,
                author_hash=salted_hash(self.session.salt, comment.author),
                post_author_hash=salted_hash(self.session.salt, post.author),
                floor=comment.floor,
                found="later" if rank else found,
                created=post.created,
            )
            for rank, comment in enumerate(comments)
        ], found
