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
from ..client import read
from ..comments import PAGE_SIZE, FloorSearch
from ..endpoints import DAY
from ..engine import SequentialSpider
from ..failures import CrawlError, Reaction, Reply, ShapeError
from ..parse import Post
from ..session import Session, Target
from ..shards import SHARD_PAIRS, Row

Page = TypeVar("Page", parse.Listing, parse.SearchPage)

MAY_CHANGE = {"no_comments", "no_usable_comment", "comments_cut_short", "text_cut_off"}
ASKED_AGAIN = {"bad_request", "comments_missing"}
ERROR_SKIPS = 20


class WeiboSpider(SequentialSpider):
    dated = True  # the date range applies

    def __init__(self, session: Session, target: Target) -> None:
        super().__init__(session.client)
        self.session = session
        self.target = target
        self.options = session.settings
        self.frontier = session.frontier
        self.urls = session.client.urls
        self.key = session.key(target)
        self.recent = self.options.recheck_days * DAY
        self.place: dict[str, Any] = {}  # how far the listing has got; saved with each page

    async def list_posts(self) -> str:
        """List the target's new posts through `take`, and say why the listing ended."""
        raise NotImplementedError

    async def work(self) -> None:
        self.place = self.frontier.begin(self.key, self.options.comment_pages)
        dates = f"{self.options.since} {self.options.until}"
        if self.place.get("dates") != dates:
            self.place = {"dates": dates}
        await self.take([])
        ended = await self.list_posts()
        for state in ("waiting", "failed"):
            for post_id in self.frontier.left_over(self.key, state, self.session.began):
                await self.collect(post_id, failed_before=state == "failed")
        self.target.ended = ended

    def nothing_visible(self) -> str:
        """With no page that had posts, throttling cannot be told from an empty target."""
        self.target.gaps.append(
            "It shows no post. The site may be throttling, so look in a browser: "
            "wait some hours, or else mend or remove the target."
        )
        return "nothing visible"

    def queue(self, ids: Collection[str]) -> None:
        pages = self.options.comment_pages
        self.session.reclaim(ids)
        self.frontier.advance(self.key, self.place, ids, self.session.began, pages)
        self.session.tick()

    async def take(self, posts: Iterable[Post]) -> None:
        """Save the place with these posts, then collect all that are pending."""
        listed = {post.id: post for post in posts if self.wants(post)}
        self.queue(listed)
        await self.drain(listed)

    async def drain(self, listed: Mapping[str, Post]) -> None:
        for post_id in self.frontier.pending(self.key):
            await self.collect(post_id, listed.get(post_id))

    def wants(self, post: Post) -> bool:
        """Whether the post belongs to this target and to the range of dates."""
        if not self.dated or post.created is None:
            return True
        return self.session.start <= post.created < self.session.end

    def trust(self, url: str) -> None:
        """Note an address that is known to have posts."""
        self.session.full_pages[self.name] = url

    async def listing(self, url: str, parser: Callable[[Any], Page]) -> Page:
        """A page that is empty only if it stays so while a trusted page still has posts.

        Throttling looks just like the end of a list, but it empties that page too.
        """
        full = self.session.full_pages.get(self.name)

        def not_empty(reply: Reply) -> None:
            if not read(str(full), reply, parser).items:
                raise ShapeError("an empty list where there were posts before")

        get = partial(self.client.get, url, parser)
        if (page := await get()).items:
            return page
        if full:
            await self.client.insist(full, not_empty)
        return await get()

    async def collect(
        self, post_id: str, post: Post | None = None, failed_before: bool = False
    ) -> None:
        requests, forgotten = self.client.requests, self.session.forgotten
        if forgotten.lists("posts", post_id):
            self.settle(post_id, "forgotten")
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
            self.give_up(post_id, error, failed_before)
            return
        if self.client.requests > requests:
            self.session.errors_in_a_row = 0
        kept = [row for row in rows if not forgotten.covers(row)]
        reason = "forgotten" if rows and not kept else reason
        self.settle(post_id, reason, post.created, post.created, kept)

    def give_up(self, post_id: str, error: CrawlError, failed_before: bool) -> None:
        if error.reaction is not Reaction.SKIP:
            self.frontier.settle(post_id, "failed", "blocked", None, self.options.comment_pages)
            raise error
        self.settle(post_id, str(error))
        self.session.errors_in_a_row += not failed_before
        if self.session.errors_in_a_row >= ERROR_SKIPS:
            raise CrawlError(
                Reaction.STOP,
                f"Weibo refused {ERROR_SKIPS} posts in a row (the last as {error}). "
                "Run `huiying crawl --check`; if it passes, crawl again to go on.",
            )

    def settle(
        self,
        post_id: str,
        reason: str,
        earliest: int | None = None,
        latest: int | None = None,
        rows: list[Row] | None = None,
    ) -> None:
        """Record the end of a post that was made between `earliest` and `latest`."""
        if rows:
            state = "stored"
        elif reason in MAY_CHANGE and (latest or 0) > time.time() - self.recent:
            state = "waiting"
        else:
            state = "failed" if reason in ASKED_AGAIN else "skipped"
        rows = rows or []
        self.frontier.settle(post_id, state, reason, earliest, self.options.comment_pages, rows)
        self.target.pairs += len(rows)
        self.client.pairs += len(rows)
        if not rows:
            self.target.skipped[reason] += 1
        elif self.client.pairs % SHARD_PAIRS < len(rows):
            self.frontier.export()
        self.session.tick()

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
            )
            for rank, comment in enumerate(comments)
        ], found
