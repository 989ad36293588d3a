"""`huiying forget`: remove someone's text from a workspace, and keep it from coming back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache, cached

from ...crawler import shards
from ...crawler.authors import read_salt, salted_hash
from ...crawler.frontier import FILE as FRONTIER
from ...settings import load_settings
from ...settings.weibo_ids import post_id, user_id
from ...storage import cache
from ...storage.cache import File
from ...storage.errors import UserError
from ...storage.files import read_json_or, write_json
from ...storage.forgotten import BLANK, TELLING, Forgotten
from ...storage.pairs import row_groups
from ...storage.releases import Pointer, Release, live_id, open_release, origin_path
from ...storage.workspace import Workspace
from ...text.letters import letters, unstretched
from ...text.normalize import normalize
from ...text.vocabulary import SPECIALS, Vocabulary
from ..corpus.crawl import export
from ..corpus.split import WORDS
from ..indexing.index import WRITTEN
from ..runtime.recipe import Recipe
from ..runtime.run import Progress, Result, Run
from .refresh import index_with, lasting_files, write_split_files
from .release import assemble, corpus_files

COVERED_BY = ["context", "response", "history", "thread_id", "author_hash", "post_author_hash"]

Row = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    forgotten: Forgotten  # with what was forgotten before
    crawled: int  # pairs that would go from the crawled shards
    served: int  # and from the live release


def plan(
    workspace: Workspace, texts: Sequence[str], posts: Sequence[str], authors: Sequence[str]
) -> Plan:
    """What would be forgotten. The caller is the one writer."""
    forgotten = Forgotten.read(workspace)
    for text in texts:
        forgotten = forgotten.with_phrase(text)
    # An id also stands as typed, since a corpus file may have ids and hashes of its own.
    hashes = [salted_hash(read_salt(workspace), user) for user in parsed(user_id, authors)]
    forgotten = forgotten.adding(
        posts=[*map(str.strip, posts), *parsed(post_id, posts)],
        authors=[*map(str.strip, authors), *hashes],
    )
    if (workspace.crawl / FRONTIER).exists():
        export(workspace)  # the pairs of a killed crawl
    # Only the shards know who wrote a post.
    by_author = partial(forgotten.lists, "authors")
    own = {r["thread_id"] for r in crawled_rows(workspace) if by_author(r.get("post_author_hash"))}
    forgotten = forgotten.adding(posts=sorted(own))
    live = live_release(workspace)

    def sides() -> tuple[Iterator[Row], Iterator[Row]]:
        groups = row_groups(live.files["pairs.parquet"].path) if live else ()
        return crawled_rows(workspace), chain.from_iterable(map(rows_of, groups))

    forgotten = forgotten.adding(texts=telling_texts(forgotten, lambda: chain(*sides())))
    served = sum(int((~stays).sum()) for stays in staying_in(live, forgotten)) if live else 0
    return Plan(forgotten, sum(map(forgotten.covers, crawled_rows(workspace))), served)


def crawled_rows(workspace: Workspace) -> Iterator[Row]:
    for path in workspace.crawled_shards():
        yield from rows_of(shards.read(path))


def parsed(parse: Any, names: Sequence[str]) -> list[str]:
    ids = []
    for name in names:
        try:
            ids.append(parse(name))
        except ValueError as error:
            if "/" in name or not name.strip():  # a link is never a file's own id
                raise UserError(f"{str(error).partition('; put it')[0]}. Check it.") from None
    return ids


def live_release(workspace: Workspace) -> Release | None:
    return open_release(workspace).verified() if live_id(workspace) else None


def rows_of(table: pa.Table) -> list[Row]:
    return table.select([name for name in COVERED_BY if name in table.column_names]).to_pylist()


def telling_texts(forgotten: Forgotten, rows: Callable[[], Iterable[Row]]) -> list[str]:
    """What forgotten posts and authors wrote and nobody else did. The generator may know it."""
    written: set[str] = set()
    threads: set[str] = set()
    for row in rows() if forgotten.posts or forgotten.authors else ():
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
    return unstretched(letters(normalize(text)))


def carry_out(workspace: Workspace, forgotten: Forgotten, progress: Progress) -> str | None:
    """Return the new live release. The caller clears `pending`, once Prefect's records are gone.

    The hashes are saved first, so that a second call finishes one that was cut short.
    """
    forgotten = replace(forgotten, revision=forgotten.revision + 1)
    replace(forgotten, pending=True).write(workspace)
    for path in workspace.crawled_shards():
        rewrite_shard(path, forgotten)
    with workspace.switching():
        pointer, live = Pointer.read(workspace), live_release(workspace)
        run = Run(workspace, load_settings(), progress=progress)
        new = without(run, live, forgotten) if live else None
        origin = read_json_or(origin_path(workspace, live.id), {}) if live else {}
        Pointer(new, [], pointer.withdrawn).write(workspace)
        if new:
            write_json(origin_path(workspace, new), origin)
        kept = [workspace.releases / new, origin_path(workspace, new)] if new else []
        leftovers = [*workspace.crawl.glob("pairs/.*.tmp"), *workspace.root.glob(".*.tmp")]
        for path in (*workspace.releases.glob("*"), *leftovers, workspace.stages):
            if path not in kept:
                cache.remove(path)
    workspace.last_run.unlink(missing_ok=True)  # an error may quote a row
    return new


def finish(workspace: Workspace) -> None:
    replace(Forgotten.read(workspace), pending=False).write(workspace)


def staying(table: pa.Table, forgotten: Forgotten) -> np.ndarray:
    return np.array([not forgotten.covers(row) for row in rows_of(table)], dtype=bool)


@cached(LRUCache(1), lambda live, forgotten: (live.files["pairs.parquet"], repr(forgotten)))
def staying_in(live: Release, forgotten: Forgotten) -> list[np.ndarray]:
    """For each row group. Remembered, since the plan and the removal both ask, and it is slow."""
    return [staying(group, forgotten) for group in row_groups(live.files["pairs.parquet"].path)]


def rewrite_shard(path: Path, forgotten: Forgotten) -> None:
    stays = staying(table := shards.read(path), forgotten)
    if not stays.any():
        path.unlink()
    elif not stays.all():
        shards.replace(path, table.filter(stays))


def without(run: Run, live: Release, forgotten: Forgotten) -> str | None:
    """Build a release with the same weights and without the rows. None if no row is left."""
    stays = staying_in(live, forgotten)
    if not any(map(np.any, stays)):
        return None
    gone = np.flatnonzero(~np.concatenate(stays)).tolist()
    recipe = Recipe("split", ["forget", live.id, forgotten.of_texts(), gone])
    forced = replace(run, force=frozenset(["split"]))
    output = forced.cached(recipe, partial(write_rest, live, stays, forgotten))
    split = Result.of(output)
    # Replies that were written ahead may quote the text. Without them `paper` is only slower.
    kept = {name: file for name, file in live.files.items() if not WRITTEN.fullmatch(name)}
    files = lasting_files(live) | corpus_files(
        split, index_with(run, split, replace(live, files=kept))
    )
    files |= {name: output.file(name) for name in output.digests if "/" in name}
    about = {"counts": output.json("counts.json"), "forgotten": forgotten.of_texts()}
    return assemble(run, files, live.description | about).output.path.name


def write_rest(live: Release, stays: list[np.ndarray], forgotten: Forgotten, folder: Path) -> None:
    """A split of the rows that stay, and each network's vocabulary."""
    valid = pq.read_table(live.files["valid.parquet"].path)
    valid = valid.filter(pa.array(staying(valid, forgotten), pa.bool_()))
    pq.write_table(valid, folder / "valid.parquet")
    counts = live.description["counts"]
    counts["valid"]["scored"] = len(valid)
    pairs = live.files["pairs.parquet"].path
    write_split_files(map(pa.Table.filter, row_groups(pairs), stays), counts, folder)
    own_words: set[str] = set()
    for group, kept in zip(row_groups(pairs, WORDS), stays, strict=True):
        own_words |= vocabulary_of(group.filter(~kept))
    for group in row_groups(folder / "pairs.parquet", WORDS):
        own_words -= vocabulary_of(group)
    for name, file in live.files.items():
        if name.endswith("/vocabulary.json"):
            (folder / name).parent.mkdir()
            blanked(file, own_words, forgotten).save((folder / name).parent)


def vocabulary_of(pairs: pa.Table) -> set[str]:
    columns = (pairs[name].combine_chunks().flatten().unique().to_pylist() for name in WORDS)
    return {word.lower() for word in chain(*columns)}


def blanked(file: File, words: set[str], forgotten: Forgotten) -> Vocabulary:
    """A name can be a whole token. Its id stays, so that the weights still fit."""
    known = Vocabulary.load(file.checked().parent)
    tokens = list(known.tokens)
    for at, token in enumerate(tokens):
        if at >= len(SPECIALS) and len(token) > 1 and not token.startswith(BLANK):
            tokens[at] = (
                f"{BLANK}{at}" if token.lower() in words or forgotten.holds(token) else token
            )
    return Vocabulary(tokens, known.spell)
