"""Find the other people's posts that format 1 stored from timelines."""

from collections.abc import Collection, Iterator

from ..settings.crawl import CrawlSettings
from ..storage.workspace import Workspace
from . import shards
from .authors import salted_hash


def find_strays(
    workspace: Workspace, posts: Collection[str], settings: CrawlSettings, salt: bytes
) -> Iterator[str]:
    """Those of these stored posts that none of the users, keywords or named posts asks for."""
    authors = {salted_hash(salt, user) for user in settings.users}
    words = [word.strip("#") for keyword in settings.keywords for word in keyword.split()]
    for path in workspace.crawled_shards():
        for row in (
            shards.read(path).select(["thread_id", "post_author_hash", "context"]).to_pylist()
        ):
            post = row["thread_id"]
            if post in posts and row["post_author_hash"] not in authors:
                searched = any(word in row["context"] for word in words)
                if not searched and post not in settings.posts:
                    yield post
