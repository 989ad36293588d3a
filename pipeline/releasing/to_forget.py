"""Turn what the user names into hashes. Quick to import, so that they are saved at once."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...crawler import shards
from ...crawler.authors import read_salt, salted_hash
from ...settings.weibo_ids import post_id, user_id
from ...storage.errors import UserError
from ...storage.forgotten import Forgotten
from ...storage.workspace import Workspace


def to_forget(
    workspace: Workspace,
    texts: Sequence[str] = (),
    posts: Sequence[str] = (),
    authors: Sequence[str] = (),
) -> Forgotten:
    """These and all that was forgotten before, as a `pending` revision that is not yet saved."""
    forgotten = Forgotten.read(workspace)
    for text in texts:
        forgotten = forgotten.with_phrase(text)
    # An id also stands as typed, since a corpus file may have ids and hashes of its own.
    hashes = [salted_hash(read_salt(workspace), user) for user in parsed(user_id, authors)]
    forgotten = forgotten.adding(
        posts=[*map(str.strip, posts), *parsed(post_id, posts)],
        authors=[*map(str.strip, authors), *hashes],
    )
    forgotten = with_their_posts(forgotten, workspace) if authors else forgotten
    return replace(forgotten, pending=True, revision=forgotten.revision + 1, cleared=())


def with_their_posts(forgotten: Forgotten, workspace: Workspace) -> Forgotten:
    """With the posts of forgotten authors. Only the crawled shards know who wrote a post."""
    posts = []
    for path in workspace.crawled_shards() if forgotten.authors else ():
        for row in shards.read(path).to_pylist():
            if forgotten.lists("authors", row.get("post_author_hash")):
                posts.append(row["thread_id"])
    return forgotten.adding(posts=posts)


def parsed(parse: Callable[[str], str], names: Sequence[str]) -> list[str]:
    """The Weibo ids among these names and links."""
    ids = []
    for name in names:
        try:
            ids.append(parse(name))
        except ValueError as error:
            if "/" in name or not name.strip():  # a link is never a file's own id
                raise UserError(f"{str(error).partition('; put it')[0]}. Check it.") from None
    return ids
