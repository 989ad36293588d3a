"""Strays: other people's posts that format 1 took from a user's timeline.

Crawled pairs are never removed, so strays stay in their shards and cleaning drops them.
"""

from collections.abc import Iterable

from .files import read_json_or, write_json
from .workspace import Workspace

FILE = "strays.json"


def read_strays(workspace: Workspace) -> frozenset[str]:
    """The ids of the posts that stay out of the corpus."""
    return frozenset(read_json_or(workspace.crawl / FILE, []))


def write_strays(workspace: Workspace, posts: Iterable[str]) -> None:
    write_json(workspace.crawl / FILE, sorted(posts))
