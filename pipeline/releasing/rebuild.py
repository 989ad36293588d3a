"""Find forgotten text in a release, and build the same release without it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...chat.triage import SHEET_VECTORS
from ...settings.scrub import scrub_description
from ...storage.cache import File
from ...storage.files import write_json
from ...storage.forgotten import BLANK, Forgotten
from ...storage.pairs import group_writer
from ...storage.released_pairs import PAIRS, RELEASED_SCHEMA, SHEET, pair_files
from ...storage.releases import DESCRIPTION, Release
from ...storage.traces import Search
from ...storage.workspace import FORMAT_VERSION
from ...text.vocabulary import SPECIALS, Vocabulary
from ..indexing.index import WRITTEN
from ..runtime.recipe import Recipe
from ..runtime.run import Run
from .refresh import index_with, with_pairs
from .release import assemble
from .scrub import DICTIONARY

WORDS = ["context_words", "response_words"]
NETWORKS = ("retriever", "generator", "seq2seq", "ranker")  # those that learnt the user's words


@dataclass(frozen=True)
class Findings:
    """Where a release holds what is to be forgotten."""

    release: Release
    pairs: np.ndarray  # for each row, whether it must go
    valid: np.ndarray
    words: set[str]  # of its vocabularies
    in_settings: bool  # or in the dictionary

    @property
    def was_learnt(self) -> bool:
        return bool(self.pairs.any() or self.valid.any() or self.words)

    def __bool__(self) -> bool:
        return self.was_learnt or self.in_settings


def findings_in(release: Release, search: Search) -> Findings:
    forgotten, about, files = search.forgotten, release.description, release.files

    def rows(*pairs: File) -> np.ndarray:
        return np.concatenate([search.rows_in(file, not about.rules_off) for file in pairs])

    known = (Vocabulary.load(file.path.parent) for file in vocabularies(release).values())
    words = {word for each in known for word in words_of(each).values()}
    in_dictionary = DICTIONARY in files and search.in_file(files[DICTIONARY].path)
    return Findings(
        release,
        rows(*pair_files(files)),
        rows(files["valid.parquet"]),
        set(filter(search.quoted_in, words)),
        in_dictionary or scrub_description(about, forgotten) != about,
    )


def rebuild(run: Run, found: Findings, forgotten: Forgotten) -> str | None:
    """Build a release with the same weights and none of the text. None if no pair is left."""
    if found.pairs.all():
        return None
    old = found.release
    files = {name: file for name, file in old.files.items() if name != DESCRIPTION}
    about = replace(old.description, format=FORMAT_VERSION, forgotten=forgotten.of_texts())
    if found.was_learnt:
        recipe = Recipe("split", ["forget", old.id, forgotten.of_texts()])
        forced = replace(run, force=frozenset(["split"]))
        rest = forced.cached(recipe, partial(write_rest, found))
        # Replies that were written ahead may quote the text. Without them `paper` is only slower.
        kept = {name: file for name, file in old.files.items() if not WRITTEN.fullmatch(name)}
        valid = rest.file("valid.parquet")
        index = index_with(run, rest.file(PAIRS), valid, replace(old, files=kept))
        files = with_pairs(old, rest, index) | {"valid.parquet": valid}
        files |= {name: rest.file(name) for name in vocabularies(old)}
        if found.pairs[: old.description.counts["curated"]].any():  # curated rows come first
            files.pop(SHEET_VECTORS, None)  # without them, a bot computes them as it loads
        about = replace(about, counts=rest.json("counts.json"))
    return assemble(run, files, about).output.path.name  # which scrubs settings and dictionary


def vocabularies(release: Release) -> dict[str, File]:
    names = (f"{network}/vocabulary.json" for network in NETWORKS)
    return {name: release.files[name] for name in names if name in release.files}


def write_rest(found: Findings, folder: Path) -> None:
    """A split of the rows that stay, and each network's vocabulary."""
    old, stays = found.release, ~found.pairs
    valid = pq.read_table(old.files["valid.parquet"].path).filter(pa.array(~found.valid))
    pq.write_table(valid, folder / "valid.parquet")
    counts = old.description.counts
    is_curated = np.arange(len(stays)) < counts["curated"]
    counts["valid"]["scored"] = len(valid)
    counts |= {"pairs": int(stays.sum()), "curated": int(stays[is_curated].sum())}
    write_json(folder / "counts.json", counts)
    in_sheet = is_curated & stays[~is_curated].any()  # an index cannot be empty
    own_words = {word for rows in rows_of(old, found.pairs) for word in words_in(rows)}
    for name, wanted in ((SHEET, in_sheet), (PAIRS, ~in_sheet)):
        with group_writer(folder / name, RELEASED_SCHEMA) as append:
            for rows in rows_of(old, stays & wanted):
                append(rows)
                if own_words:
                    own_words -= words_in(rows)
    gone = own_words | {word.lower() for word in found.words}
    for name, file in vocabularies(old).items():
        (network := (folder / name).parent).mkdir()
        blanked(Vocabulary.load(file.path.parent), gone).save(network)


def rows_of(release: Release, wanted: np.ndarray) -> Iterator[pa.Table]:
    """The wanted rows, a group at a time. A group with none of them is not read."""
    for file in pair_files(release.files):
        with pq.ParquetFile(file.path) as pairs:
            for number in range(pairs.num_row_groups):
                own, wanted = np.split(wanted, [pairs.metadata.row_group(number).num_rows])
                if own.any():
                    yield pairs.read_row_group(number).filter(own)


def words_in(pairs: pa.Table) -> set[str]:
    distinct = (pc.list_flatten(pairs[name]).unique().to_pylist() for name in WORDS)
    return {word.lower() for words in distinct for word in words}


def words_of(known: Vocabulary) -> dict[int, str]:
    """By id, the tokens that could give someone's words away."""
    tokens = enumerate(known.tokens[len(SPECIALS) :], len(SPECIALS))
    return {at: token for at, token in tokens if len(token) > 1 and not token.startswith(BLANK)}


def blanked(known: Vocabulary, words: set[str]) -> Vocabulary:
    """The vocabulary without these words, in any case. Ids stay, so the weights still fit."""
    gone = {at for at, word in words_of(known).items() if word.lower() in words}
    tokens = [f"{BLANK}{at}" if at in gone else token for at, token in enumerate(known.tokens)]
    return Vocabulary(tokens, known.spell)
