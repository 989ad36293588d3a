"""The sentences that go with a forgotten post or author."""

from collections.abc import Callable, Iterable, Iterator

from ...crawler import shards
from ...storage.covered import Row
from ...storage.forgotten import TELLING, Forgotten
from ...storage.pairs import row_groups
from ...storage.released_pairs import pair_files
from ...storage.releases import Release
from ...storage.workspace import Workspace
from ...text.letters import letters, unstretched
from ...text.normalize import normalize

COLUMNS = ["context", "response", "thread_id", "author_hash"]


def with_their_sentences(
    forgotten: Forgotten, workspace: Workspace, live: Release | None
) -> Forgotten:
    """With the telling texts of forgotten posts and authors, from the shards and the release."""
    if not (forgotten.posts or forgotten.authors):
        return forgotten

    def rows() -> Iterator[Row]:
        for path in workspace.crawled_shards():
            yield from shards.read(path).to_pylist()
        for file in pair_files(live.files) if live else ():
            for group in row_groups(file.path, COLUMNS):
                yield from group.to_pylist()

    return forgotten.adding(texts=telling_texts(forgotten, rows))


def telling_texts(forgotten: Forgotten, rows: Callable[[], Iterable[Row]]) -> list[str]:
    """What forgotten posts and authors wrote and nobody else did. The generator may know it."""
    written: set[str] = set()
    threads: set[str] = set()
    for row in rows():
        if forgotten.lists("posts", row["thread_id"]):
            written |= {row["context"], row["response"]}
        elif forgotten.lists("authors", row["author_hash"]):
            written.add(row["response"])
            threads.add(row["thread_id"])
    own = {form for form in map(cleaned_letters, written) if len(form) >= TELLING}
    for row in rows() if own else ():
        thread, author = row["thread_id"], row["author_hash"]
        if not (forgotten.lists("posts", thread) or forgotten.lists("authors", author)):
            own.discard(cleaned_letters(row["response"]))
            # In a thread where they commented, their comment may be the context of a reply.
            if thread not in threads:
                own.discard(cleaned_letters(row["context"]))
    return sorted(own)


def cleaned_letters(text: str) -> str:
    """A text as the generator would have learnt it, in the form that is hashed."""
    return unstretched(letters(normalize(text)))
