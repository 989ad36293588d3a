"""Character n-grams and other labels, as rows of a sparse matrix.

A column is a hash, so weights that are stored by column give no text away.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from xxhash import xxh32_intdigest

from ...text.safety import block_form
from ...text.terms import characters

BITS = 20
COLUMNS = 2**BITS
MIX = np.uint64(0x9E3779B97F4A7C15)


def gram_matrix(texts: Sequence[str], sizes: Sequence[int] = (1, 2, 3)) -> sparse.csr_array:
    """[texts, COLUMNS], with a 1 for each n-gram that a text has."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(texts)), [*map(len, texts)])
    hashes, cells = np.zeros_like(points), []
    for size in range(1, max(sizes) + 1):
        ends = points[size - 1 :]
        hashes = (hashes[: len(ends)] + ends) * MIX
        if size in sizes:
            rows = owners[: len(ends)]
            columns = (hashes >> np.uint64(64 - BITS)).astype(np.int64)
            cells.append((rows * COLUMNS + columns)[rows == owners[size - 1 :]])
    return ones_at(np.concatenate(cells), len(texts))


def label_matrix(labels: Sequence[Sequence[str]]) -> sparse.csr_array:
    """[rows, COLUMNS], with a 1 for each label of a row."""
    cells = [
        row * COLUMNS + xxh32_intdigest(label.encode()) % COLUMNS
        for row, own in enumerate(labels)
        for label in own
    ]
    return ones_at(np.array(cells, np.int64), len(labels))


def ones_at(cells: np.ndarray, count: int) -> sparse.csr_array:
    rows, columns = np.divmod(np.unique(cells), COLUMNS)
    starts = rows.searchsorted(np.arange(count + 1))
    return sparse.csr_array((np.ones(len(rows), "f4"), columns, starts), (count, COLUMNS))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to unit length, in place."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    matrix.data /= np.sqrt(np.bincount(rows, matrix.data**2))[rows]
    return matrix


def letters_of(text: str) -> str:
    """A text in one script, width and case, without punctuation."""
    return characters(block_form(text))
