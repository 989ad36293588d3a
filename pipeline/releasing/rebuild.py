"""Find forgotten text in a release, and build the same release without it."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...chat.triage import SHEET_VECTORS
from ...settings.scrub import scrub_description
from ...storage.cache import File
from ...storage.covered import covered_rows
from ...storage.forgotten import BLANK, Forgotten
from ...storage.pairs import row_groups
from ...storage.releases import DESCRIPTION, Release
from ...storage.traces import Search
from ...storage.workspace import FORMAT_VERSION
from ...text.vocabulary import SPECIALS, Vocabulary
from ..corpus.split import WORDS
from ..indexing.index import WRITTEN
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Run
from .refresh import index_with, lasting_files, write_split_files
from .release import assemble, corpus_files
from .scrub import DICTIONARY

NETWORKS = ("retriever", "generator", "seq2seq", "ranker")  # those that learnt the user's words


@dataclass(frozen=True)
class Findings:
    """Where a release holds what is to be forgotten."""

    release: Release
    pairs: np.ndarray  # for each row, whether it must go
    valid: np.ndarray
    in_vocabulary: bool
    in_settings: bool  # or in the dictionary

    @property
    def was_learnt(self) -> bool:
        return bool(self.pairs.any() or self.valid.any() or self.in_vocabulary)

    def __bool__(self) -> bool:
        return self.was_learnt or self.in_settings


def findings_in(release: Release, search: Search) -> Findings:
    forgotten, about, files = search.forgotten, release.description, release.files

    def rows(name: str) -> np.ndarray:
        with pq.ParquetFile(files[name].path) as pairs:
            return covered_rows(pairs, forgotten, is_clean=not about.rules_off)

    known = (Vocabulary.load(file.path.parent) for file in vocabularies(release).values())
    in_dictionary = DICTIONARY in files and search.in_file(files[DICTIONARY].path)
    return Findings(
        release,
        rows("pairs.parquet"),
        rows("valid.parquet"),
        any(blanked(each, set(), forgotten).tokens != each.tokens for each in known),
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
        rest = forced.cached(recipe, partial(write_rest, found, forgotten))
        # Replies that were written ahead may quote the text. Without them `paper` is only slower.
        kept = {name: file for name, file in old.files.items() if not WRITTEN.fullmatch(name)}
        index = index_with(run, Result.of(rest), replace(old, files=kept))
        files = lasting_files(old) | corpus_files(Result.of(rest), index)
        files |= {name: rest.file(name) for name in vocabularies(old)}
        if found.pairs[: old.description.counts["curated"]].any():  # curated rows come first
            files.pop(SHEET_VECTORS, None)  # without them, a bot computes them as it loads
        about = replace(about, counts=rest.json("counts.json"))
    return assemble(run, files, about).output.path.name  # which scrubs settings and dictionary


def vocabularies(release: Release) -> dict[str, File]:
    names = (f"{network}/vocabulary.json" for network in NETWORKS)
    return {name: release.files[name] for name in names if name in release.files}


def write_rest(found: Findings, forgotten: Forgotten, folder: Path) -> None:
    """A split of the rows that stay, and each network's vocabulary."""
    old = found.release
    valid = pq.read_table(old.files["valid.parquet"].path).filter(pa.array(~found.valid))
    pq.write_table(valid, folder / "valid.parquet")
    counts = old.description.counts
    counts["valid"]["scored"] = len(valid)
    pairs = old.files["pairs.parquet"].path
    sizes = [len(group) for group in row_groups(pairs, ["curated"])]
    gone = np.split(found.pairs, np.cumsum(sizes)[:-1])
    rest = (group.filter(~rows) for group, rows in zip(row_groups(pairs), gone, strict=True))
    write_split_files(rest, counts, folder)
    own_words: set[str] = set()
    for group, rows in zip(row_groups(pairs, WORDS), gone, strict=True):
        own_words |= words_in(group.filter(rows))
    for group in row_groups(folder / "pairs.parquet", WORDS):
        own_words -= words_in(group)
    for name, file in vocabularies(old).items():
        (folder / name).parent.mkdir()
        blanked(Vocabulary.load(file.path.parent), own_words, forgotten).save(
            (folder / name).parent
        )


def words_in(pairs: pa.Table) -> set[str]:
    columns = (pairs[name].combine_chunks().flatten().unique().to_pylist() for name in WORDS)
    return {word.lower() for word in chain(*columns)}


def blanked(known: Vocabulary, words: set[str], forgotten: Forgotten) -> Vocabulary:
    """The vocabulary without these words or forgotten ones. Ids stay, so the weights still fit."""
    tokens = list(known.tokens)
    for at, token in enumerate(tokens):
        is_word = at >= len(SPECIALS) and len(token) > 1 and not token.startswith(BLANK)
        if is_word and (token.lower() in words or forgotten.quoted_in(token)):
            tokens[at] = f"{BLANK}{at}"
    return Vocabulary(tokens, known.spell)
