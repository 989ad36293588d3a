"""64-bit hashes of each pair's texts, so that a whole corpus can be compared without its texts.

Among 12 million texts, the chance that any two share a key by accident is 4 in a million.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...storage.pairs import KEYS, text_hash
from ...text.normalize import fingerprint


def hashes(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(map(text_hash, texts))), ">u8").astype(np.uint64)


def with_keys(pairs: pa.Table) -> pa.Table:
    """Append `KEYS`. A near key is the hash of the text's fingerprint."""
    keys = {"thread_key": hashes(pairs["thread_id"].to_pylist())}
    for side in ("context", "response"):
        encoded = pairs[side].combine_chunks().dictionary_encode()
        texts, rows = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        keys[f"{side}_key"] = hashes(texts)[rows]
        keys[f"near_{side}_key"] = hashes(map(fingerprint, texts))[rows]
    for name in KEYS:
        pairs = pairs.append_column(name, pa.array(keys[name]))
    return pairs


def read_key(shards: Sequence[Path], name: str) -> np.ndarray:
    columns = [pq.ParquetFile(path).read([name])[name].to_numpy() for path in shards]
    return np.concatenate([np.empty(0, np.uint64), *columns])
