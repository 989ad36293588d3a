"""The spider for `crawl.keywords`."""

import time
from datetime import date

from .. import parse
from ..endpoints import HOUR, day_start, hour_name
from .base import WeiboSpider

FIRST_DAY = day_start(date(2009, 8, 1))  # the site opened that month
PER_PAGE = 10
LAST_PAGE = 50  # page 51 is page 1 again
CROWDED = 40  # a query with more results than the site shows may still have only 40-odd pages


class SearchSpider(WeiboSpider):
    """Searches for a keyword or topic, halving windows of time until they fit the site's pages.

    Its position holds:
      covered  the time of the newest post that a finished pass has listed
      windows  an unfinished pass, as a stack of [start, end, page reached, last page]
      newest   the time of the newest post in that pass so far
      found    whether that pass has had any result
      doubted  the windows that had an empty page, which the next crawl reads once more
    """

    name = "search"
    found = False

    async def list_posts(self) -> str:
        if self.position.get("found"):
            self.note_results()
        rereads = self.position.setdefault("doubted", [])
        earlier = len(rereads)
        if "windows" in self.position:
            await self.read_windows()
        for _ in range(earlier):
            await self.read_again(rereads[0])
            del rereads[0]
        covered = self.position.get("covered", 0)
        waiting = self.frontier.relist_from(self.key, self.recheck_seconds, PER_PAGE)
        # An hour further back, for posts that the site indexes late.
        start = max(min(covered - HOUR, waiting or covered), self.session.start, FIRST_DAY)
        end = int(min(self.session.end, max(time.time(), covered) + HOUR))
        hours = [start // HOUR * HOUR, end // HOUR * HOUR]
        windows = [[*hours, 1, 1]] if hours[0] < hours[1] else []
        self.position.update(windows=windows, newest=covered)
        await self.read_windows()
        if self.found:
            return "read with gaps" if self.target.gaps else "end of the results"
        undated = await self.listing(self.urls.search(self.target.value, 1), parse.search)
        return "no post in these dates" if undated.items else self.nothing_visible()

    async def read_again(self, window: list[int]) -> None:
        """Reread a window from its empty page on, since newer posts push the missed ones back."""
        start, end, number, last = window
        self.note_results()
        while number <= min(last, LAST_PAGE):
            page = await self.page(start, end, number)
            self.queue(page.items)
            await self.collect_pending({})
            window[2:] = number, last = number + 1, max(last, page.last_page)

    async def read_windows(self) -> None:
        """Finish the pass."""
        while self.position["windows"]:
            await self.read_window(self.position["windows"][-1])
        self.position["covered"] = self.position.pop("newest")
        del self.position["windows"]
        self.position["found"] = False
        self.queue([])

    async def read_window(self, window: list[int]) -> None:
        """Read the window on top of the stack, or put smaller ones in its place."""
        start, end, number, _ = window
        windows, rereads = self.position["windows"], self.position["doubted"]
        gaps = self.target.gaps
        while number <= min(window[3], LAST_PAGE):
            page = await self.page(start, end, number)
            window[2:] = number, max(window[3], page.last_page)
            may_split = window[3] >= CROWDED and (number == 1 or end - start > HOUR)
            if may_split and (parts := await self.split(start, end)):
                windows[-1:] = [[*part, 1, 1] for part in parts]
                self.queue([])
                return
            if not page.items and window[3] > 1:
                gaps.append(
                    f"Page {number} from {hour_name(start)}:00 stayed empty. "
                    "The next crawl asks again."
                )
                if not any(other[:2] == window[:2] for other in rereads):
                    rereads.append(list(window))
            await self.collect_cards(page, start, end)
            number += 1
        if window[3] >= CROWDED and end - start <= HOUR:
            gaps.append(
                f"{hour_name(start)}:00 fills or overflows the pages that the site shows. "
                "Narrower keywords reach the rest."
            )
        windows.pop()
        self.queue([])

    async def split(self, start: int, end: int) -> list[tuple[int, int]]:
        """Smaller windows to read in this one's place, if there are any.

        Halves share an hour, as it is unknown whether the site counts the last one in.
        """
        if end - start > HOUR:
            middle = (start + end) // 2 // HOUR * HOUR
            return [(start, middle), (middle, end)]
        # If it does count it in, this window is two hours long, and there is a narrower one.
        if end > start and (await self.page(start, start, 1)).items:
            return [(start, start)]
        return []

    async def page(self, start: int, end: int, number: int) -> parse.SearchPage:
        url = self.urls.search(self.target.value, number, (start, end))
        page = await self.listing(url, parse.search)
        if page.items:
            self.note_results()
        return page

    def note_results(self) -> None:
        """Note that the keyword has results.

        That is saved with the pass, or resuming while throttled would find every window empty.
        """
        self.found = self.position["found"] = True
        self.note_full_page(self.urls.search(self.target.value, 1))

    async def collect_cards(self, page: parse.SearchPage, start: int, end: int) -> None:
        """Collect a page's posts. One whose card shows no comment costs no request."""
        self.queue(page.items)
        for post_id in self.frontier.pending(self.key):
            if page.items.get(post_id) == 0:  # a card has no exact time, only its window's
                self.record_outcome(post_id, "no_comments", start, end + HOUR)
        await self.collect_pending({})
        self.position["newest"] = max(self.position["newest"], self.frontier.newest(page.items))
