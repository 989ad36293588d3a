"""The spider for `crawl.users`."""

from itertools import count
from typing import Any

from .. import parse
from ..parse import Post
from .base import WeiboSpider

PER_PAGE = 20
# New posts push old ones onto the next page, so one page of repeats is not yet the end.
STALE_PAGES = 3


class UserSpider(WeiboSpider):
    """Walks down one user's timeline, newest first.

    Its position holds `walks`, those that are not finished, and `covered`, the time of the
    newest post that any walk has listed. A new walk goes down only that far.
    """

    name = "user"

    async def list_posts(self) -> str:
        walks = self.position.setdefault("walks", [])
        endings = [await self.walk_down(walk) for walk in list(walks)]
        covered = self.position.get("covered", 0)
        waiting = self.frontier.relist_from(self.key, self.recheck_seconds, PER_PAGE)
        walks.append({"page": 1, "cursor": "", "down_to": min(covered, waiting or covered)})
        endings.append(await self.walk_down(walks[-1]))
        return "; then ".join(dict.fromkeys(endings))

    def is_own(self, post: Post) -> bool:
        """Whether the user wrote it. A deleted post names no author, and gives no pair anyway."""
        return not post.author or int(post.author) == int(self.target.value)

    def wants(self, post: Post) -> bool:
        return self.is_own(post) and super().wants(post)

    async def walk_down(self, walk: dict[str, Any]) -> str:
        """Take a walk from the page that it has reached to its end, and say why it ended."""
        user = self.target.value
        seen: set[str] = set()
        cursor, stale, limited = walk["cursor"], 0, False
        if walk["page"] > 1:
            self.note_full_page(self.urls.timeline(user, 1))
        for number in count(walk["page"]):
            page = await self.listing(self.urls.timeline(user, number, cursor), parse.timeline)
            ids = {post.id for post in page.items}
            stale = stale + 1 if ids <= seen else 0
            if not page.items or stale == STALE_PAGES:
                break
            self.note_full_page(self.urls.timeline(user, 1))
            own = list(filter(self.is_own, page.items))
            if others := ids - seen - {post.id for post in own}:
                self.target.skipped["another_author"] += len(others)
            times = [post.created for post in own if post.in_order and post.created]
            self.position["covered"] = max([self.position.get("covered", 0), *times])
            # This page is saved, not the next: posts deleted meanwhile move the others up.
            walk.update(page=number, cursor=cursor, listed=True)
            await self.queue_and_collect(own)
            if times and times[-1] < max(self.session.start, walk["down_to"]):
                return self.finish(walk, "up to date" if walk["down_to"] else "reached crawl.since")
            seen |= ids
            cursor, limited = page.cursor, limited or page.limited
        if number == 1:
            ended = "the author shows no older posts" if page.limited else self.nothing_visible()
            # A walk that has moved `covered` must reach its end, or the posts below it are lost.
            return ended if "listed" in walk else self.finish(walk, ended)
        if cursor and walk.get("doubted", 0) < number:
            walk["doubted"] = number
            self.queue([])
            self.target.gaps.append(f"Page {number} had nothing new. The next crawl asks again.")
            return f"page {number} was promised but had nothing new"
        ended = "end of the posts that the author shows" if limited else "end of the timeline"
        return self.finish(walk, ended)

    def finish(self, walk: dict[str, Any], ended: str) -> str:
        """Remove a finished walk from the position."""
        self.position["walks"].remove(walk)
        self.queue([])
        return ended
