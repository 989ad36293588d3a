"""The clean stage: rewrite each pair, then keep it or drop it under a named reason."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ...settings.clean import CleanSettings
from ...storage.cache import File, Output, Work
from ...storage.files import write_json
from ...storage.pairs import DROPPED_SCHEMA, PAIR_SCHEMA, READ_SCHEMA
from ...storage.strays import read_strays
from ...text.noise import is_copy, is_empty, is_meaningless, is_pitch
from ...text.normalize import quotable, rewrite, simplify
from ...text.safety import is_abusive, is_advert
from ..runtime.recipe import Recipe
from ..runtime.run import Result, Role, Run
from .keys import with_keys
from .redact import FINAL, remains

if TYPE_CHECKING:
    import pandas as pd

KEPT, DROPPED, COUNTS = "pairs.parquet", "dropped.parquet", "counts.json"
EXAMPLES = 3
EXAMPLE_CHARS = 60
TABLE = re.compile(r"\.(?:csv|tsv|xlsx|parquet)(?:\.gz)?$", re.IGNORECASE)


class Turn(NamedTuple):
    """One text after cleaning."""

    text: str
    rules: frozenset[str]  # those that changed it
    fault: str = ""  # the word list that it matches: "abuse" or "advert"
    remains: str = ""  # stands for an emptied text among the rejects


def clean(run: Run, read: Result) -> Result:
    settings = run.settings.clean
    shards = [
        (role, file) for role, files in read.shards.items() if role != "curated" for file in files
    ]
    crawled, strays = set(run.workspace.crawled_shards()), sorted(read_strays(run.workspace))

    def job(file: File) -> tuple[Recipe, Work]:
        left_out = strays if file.path in crawled else []
        recipe = Recipe("clean", [file.digest, left_out], settings.model_dump(), [__name__])
        return recipe, partial(clean_shard, file, settings, frozenset(left_out))

    outputs = run.cached_each([job(file) for _, file in shards])
    by_role: dict[Role, list[Output]] = {role: [] for role in read.shards}
    for (role, _), output in zip(shards, outputs, strict=True):
        by_role[role].append(output)
    kept = {
        role: read.shards[role] if role == "curated" else [output.file(KEPT) for output in done]
        for role, done in by_role.items()
    }
    counts = {role: [output.json(COUNTS) for output in done] for role, done in by_role.items()}
    corpus = counts.get("corpus", [])
    tables = {"funnel": tally(corpus, "reason", ["kept"]), "cuts": tally(corpus, "rule")}
    fields: dict[str, Any] = {"shards": kept, "tables": tables, "summary": summarize(counts)}
    return Result.of(*outputs, **fields) if outputs else Result(**fields)


def dropped_files(result: Result) -> list[File]:
    """The corpus's rejects, each with its `reason`, shard by shard."""
    outputs = {output.path: output for output in result.outputs}
    return [outputs[file.path.parent].file(DROPPED) for file in result.shards.get("corpus", ())]


@lru_cache(2**16)  # a post comes back with each of its comments, in shard after shard
def clean_turn(raw: str, off: frozenset[str], earlier: str) -> Turn:
    """A text after cleaning. `earlier` names the rules that changed it in `read`."""
    rules = frozenset(earlier.split())
    text, fired = (raw, frozenset[str]()) if FINAL in rules else rewrite(raw, off)
    rules = rules - {FINAL} | fired
    if not text:
        return Turn(text, rules, remains=remains(raw, fired, off))
    listed = simplify(text) if "traditional" in off else text  # the word lists are Simplified
    if "abuse" not in off and is_abusive(listed):
        return Turn(text, rules, "abuse")
    return Turn(text, rules, "advert" if "advert" not in off and is_advert(listed) else "")


def clean_side(table: pa.Table, side: str, off: frozenset[str]) -> list[Turn]:
    """The contexts or the responses."""
    stored = zip(table[side].to_pylist(), table[f"{side}_rules"].to_pylist(), strict=True)
    return [clean_turn(raw, off, earlier or "") for raw, earlier in stored]


def drop_reason(context: Turn, response: Turn, settings: CleanSettings) -> str:
    """The first rule that the pair fails, or "kept"."""
    if "personal_data" in response.rules:
        return "personal_data"  # without the number, "call me on" is a stump
    if not response.text or (settings.meaningless and is_meaningless(response.text)):
        return "meaningless"
    if not context.text or (settings.meaningless and is_empty(context.text)):
        return "empty_context"
    if settings.too_long and (
        len(context.text) > settings.max_context_chars
        or len(response.text) > settings.max_response_chars
    ):
        return "too_long"
    for turn, answering in ((response, context.text), (context, "")):
        if turn.fault == "abuse":
            return "abuse"
        if turn.fault == "advert" and is_pitch(simplify(turn.text), simplify(answering)):
            return "advert"
    if settings.copies_context and is_copy(context.text, response.text):
        return "copies_context"
    return "kept"


def clean_shard(shard: File, settings: CleanSettings, strays: frozenset[str], folder: Path) -> None:
    """Write the kept pairs, the rejects and their counts. `strays` are threads to leave out."""
    table = pq.read_table(shard.checked(), schema=READ_SCHEMA)
    off = frozenset(settings.switched_off)
    contexts, responses = clean_side(table, "context", off), clean_side(table, "response", off)
    turns = list(zip(contexts, responses, strict=True))
    columns = {name: table[name] for name in PAIR_SCHEMA.names} | {
        "context": [turn.text or turn.remains for turn in contexts],
        "response": [turn.text or turn.remains for turn in responses],
        "history": [
            [text for raw in history if (text := clean_turn(raw, off, "").text)]
            for history in table["history"].to_pylist()
        ],
        "reason": [
            "another_author" if thread in strays else drop_reason(*pair, settings)
            for thread, pair in zip(table["thread_id"].to_pylist(), turns, strict=True)
        ],
    }
    cleaned = pa.table(columns, schema=DROPPED_SCHEMA)
    rows = cleaned.select(["context", "response", "source", "reason"]).to_pandas()
    rows["rule"] = [sorted(context.rules | response.rules) for context, response in turns]
    kept = (rows["reason"] == "kept").to_numpy()
    pq.write_table(with_keys(cleaned.filter(kept).select(PAIR_SCHEMA.names)), folder / KEPT)
    pq.write_table(cleaned.filter(~kept), folder / DROPPED)
    write_json(folder / COUNTS, count(rows))


def count(rows: "pd.DataFrame") -> dict[str, Any]:
    """Pairs and examples per reason and per rewriting rule, and what the user's tables lost."""
    counts: dict[str, Any] = {
        column: {
            name: {"pairs": len(group), "examples": examples(group)}
            for name, group in frame.groupby(column)
        }
        for column, frame in {"reason": rows, "rule": rows.explode("rule")}.items()
    }
    tables = rows[rows["source"].isin([s for s in rows["source"].unique() if TABLE.search(s)])]
    dropped = tables["reason"] != "kept"
    cut = ~dropped & tables["rule"].astype(bool)
    return counts | {"tables": {"dropped": int(dropped.sum()), "cut": int(cut.sum())}}


def examples(rows: "pd.DataFrame") -> list[str]:
    """The first few pairs. They hide personal data even where that rule is switched off."""
    return [
        " → ".join(quotable(text)[:EXAMPLE_CHARS] or "∅" for text in pair)
        for pair in rows[["context", "response"]].head(EXAMPLES).itertuples(index=False)
    ]


def tally(
    counts: Sequence[dict[str, Any]], column: str, first: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Add the shards up: a row per reason or rule, the commonest first."""
    pairs: Counter[str] = Counter()
    shown: dict[str, list[str]] = {name: [] for name in first}
    for shard in counts:
        for name, entry in shard[column].items():
            pairs[name] += entry["pairs"]
            shown.setdefault(name, []).extend(entry["examples"])
    return [
        {column: name, "pairs": pairs[name], "examples": " ‖ ".join(shown[name][:EXAMPLES])}
        for name in sorted(shown, key=lambda name: (name not in first, -pairs[name], name))
    ]


def summarize(counts: dict[Role, list[dict[str, Any]]]) -> str:
    lines = []
    for role, shards in counts.items():
        if shards:
            kept, *drops = tally(shards, "reason", ["kept"])
            total = kept["pairs"] + sum(row["pairs"] for row in drops)
            reasons = ", ".join(f"{row['pairs']:,} {row['reason']}" for row in drops)
            line = f"Kept {kept['pairs']:,} of {total:,} {role} pairs"
            lines.append(f"{line}; dropped {reasons}." if drops else f"{line}.")
    dropped, cut = (
        sum(shard["tables"][change] for shard in counts.get("corpus", []))
        for change in ("dropped", "cut")
    )
    if dropped or cut:
        lines.append(
            f"Cleaning dropped {dropped:,} and changed {cut:,} rows of your tables. "
            "To serve your own answers word for word, name their file with --curated."
        )
    return "\n".join(lines)
