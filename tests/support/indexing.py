"""Small indexes, written by the `index` stage's own jobs."""

import pyarrow as pa
import pyarrow.parquet as pq

from huiying.chat.corpus import Corpus
from huiying.chat.search.lexical import LexicalIndex
from huiying.pipeline.corpus.split import PAIRS_SCHEMA
from huiying.pipeline.indexing.postings import write_lexical
from huiying.pipeline.indexing.texts import write_rows, write_side
from huiying.storage.cache import File
from huiying.storage.files import file_digest


def file_of(path):
    return File(path, file_digest(path))


def pair(context, response=("好",), part="train", **more):
    """A row from the words of its two sides."""
    words = {"context_words": context, "response_words": response}
    texts = {"context": "".join(context), "response": "".join(response)}
    return words | texts | {"part": part, "curated": False, "thread_id": "1"} | more


def stored(folder, rows):
    table = pa.Table.from_pylist(rows, PAIRS_SCHEMA)
    pq.write_table(table, folder / "split.parquet", row_group_size=max(2, len(rows) // 3))
    pairs = file_of(folder / "split.parquet")
    write_rows(pairs, "", folder)
    for side in ("context", "response"):
        write_side(side, pairs, None, folder)
    return [folder / f"index/{name}.arrow" for name in ("rows", "context", "response")]


def corpus_of(folder, rows):
    return Corpus(*stored(folder, rows))


def lexical_index(folder, rows, unit="words", **effort):
    write_lexical(unit, [*map(file_of, stored(folder, rows))], [], None, folder)
    return LexicalIndex(folder / f"index/{unit}.arrow", **effort)
