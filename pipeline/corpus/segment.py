"""The segment stage: add each text's words to its pair."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ...settings import Settings
from ...storage.cache import File, Work
from ...storage.errors import UserError
from ...storage.files import file_digest
from ...storage.pairs import KEYED_SCHEMA, STRINGS
from ...text.normalize import normalize_query
from ...text.segment import Segmenter, read_dictionary
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Role, Run
from .keys import with_keys

PAIRS = "pairs.parquet"
SIDES = ("context", "response")


def segment(run: Run, clean: Result) -> Result:
    dictionary = dictionary_file(run.settings)

    def job(role: Role, shard: File) -> tuple[Recipe, Work]:
        off = run.settings.clean.switched_off if role == "curated" else None
        inputs = [shard.digest, dictionary and dictionary.digest]
        recipe = Recipe("segment", inputs, off, [__name__])
        return recipe, partial(segment_shard, shard, dictionary, off)

    jobs = [job(role, shard) for role, shards in clean.shards.items() for shard in shards]
    if not jobs:
        return Result(shards=clean.shards)
    outputs = run.cached_each(jobs)
    files = (output.file(PAIRS) for output in outputs)
    shards = {role: [next(files) for _ in given] for role, given in clean.shards.items()}
    using = f" and {dictionary.path.name}" if dictionary else ""
    summary = f"Segmented {len(jobs)} shard{'s' * (len(jobs) > 1)} with jieba{using}."
    return Result.of(*outputs, shards=shards, summary=summary)


def dictionary_file(settings: Settings) -> File | None:
    """The user's dictionary, checked. `Segmenter` takes it, or a copy of it, as it was saved."""
    if settings.segment.dictionary is None:
        return None
    path = settings.segment.dictionary.expanduser().resolve()
    try:
        read_dictionary(path)
    except (OSError, ValueError) as error:
        raise UserError(
            f"The dictionary {path} cannot be read: {getattr(error, 'strerror', error)}. "
            "Set segment.dictionary to a text file with a word on each line."
        ) from None
    return File(path, file_digest(path))


@lru_cache(1)  # a worker keeps its segmenter, and so its memo, from shard to shard
def segmenter(dictionary: File | None) -> Segmenter:
    return Segmenter(dictionary.checked() if dictionary else None)


def segment_shard(
    shard: File, dictionary: File | None, curated_off: Sequence[str] | None, folder: Path
) -> None:
    """Write the shard with each text's words.

    `curated_off` is given for curated rows, which skip cleaning and keep their texts as written.
    Their words and keys are those of a query, normalised without the rules that it names.
    """
    written = table = pq.read_table(shard.checked())
    if curated_off is not None:
        for side in SIDES:
            queries = [normalize_query(text, curated_off) for text in written[side].to_pylist()]
            table = table.drop_columns(side).append_column(side, pa.array(queries, pa.string()))
        table = with_keys(table)
    columns = {name: table[name] for name in table.column_names}
    cut = segmenter(dictionary).cut
    for side in SIDES:
        encoded = table[side].combine_chunks().dictionary_encode()
        words = pa.array([cut(text) for text in encoded.dictionary.to_pylist()], STRINGS)
        columns |= {side: written[side], f"{side}_words": words.take(encoded.indices)}
    pq.write_table(pa.table(columns).select(KEYED_SCHEMA.names).cast(KEYED_SCHEMA), folder / PAIRS)
