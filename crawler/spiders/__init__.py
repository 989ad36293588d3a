"""A spider for each kind of target."""

from ...settings.crawl import CrawlSettings
from ..session import Target
from .hot import HotSpider
from .posts import PostsSpider
from .search import SearchSpider
from .user import UserSpider


def targets_of(settings: CrawlSettings) -> list[Target]:
    return [
        *([Target(PostsSpider)] if settings.posts else []),
        *(Target(UserSpider, user) for user in settings.users),
        *(Target(SearchSpider, words) for words in settings.keywords),
        *([Target(HotSpider)] if settings.hot else []),
    ]
