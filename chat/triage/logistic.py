"""Logistic regression over hashed and dense features: every model that triage fits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save
from scipy import sparse

MAX_STEPS = 200


class Features(NamedTuple):
    hashed: sparse.csr_array  # [examples, COLUMNS]
    dense: np.ndarray  # [examples, any number, even 0]

    def take(self, rows: list[int]) -> "Features":
        return Features(self.hashed[rows], self.dense[rows])


@dataclass(frozen=True)
class Logistic:
    columns: np.ndarray  # the hashed features that have a weight, sorted
    hashed: np.ndarray
    dense: np.ndarray
    bias: np.ndarray

    def __call__(self, features: Features) -> np.ndarray:
        """The probability for each example."""
        grams = features.hashed
        terms = grams.data * self.weights_of(grams.indices)
        rows = np.repeat(np.arange(grams.shape[0]), np.diff(grams.indptr))
        logits = np.bincount(rows, terms, grams.shape[0]) + self.bias
        return (1 + np.tanh((logits + (features.dense * self.dense).sum(1)) / 2)) / 2

    def weights_of(self, columns: np.ndarray) -> np.ndarray:
        at = self.columns.searchsorted(columns).clip(max=len(self.columns) - 1)
        return self.hashed[at] * (self.columns[at] == columns)

    @classmethod
    def fit(
        cls,
        features: Features,
        labels: np.ndarray,
        penalties: tuple[float, float],
        weights: np.ndarray | float = 1,
        falling: bool = False,
        start: "Logistic | None" = None,
    ) -> "Logistic":
        """Fit with L2 `penalties` on the hashed and the dense weights.

        With `falling`, no dense feature may raise the probability, however large it gets. A model
        of much the same examples to `start` from saves steps.
        """
        from scipy.optimize import Bounds, minimize
        from scipy.special import expit
        from threadpoolctl import threadpool_limits

        columns = np.flatnonzero(np.bincount(features.hashed.indices) > 1)
        hashed, dense = features.hashed[:, columns], features.dense.astype("f4")
        sizes = [len(columns), dense.shape[1], 1]
        penalty, edges = np.repeat([*penalties, 0], sizes), np.cumsum(sizes[:2])

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            of_hashed, of_dense, bias = np.split(parameters.astype("f4"), edges)
            logits = (hashed @ of_hashed + dense @ of_dense + bias).astype("f8")
            errors = (weights * (expit(logits) - labels)).astype("f4")
            value = (weights * (np.logaddexp(0, logits) - labels * logits)).sum()
            gradient = np.concatenate([hashed.T @ errors, errors @ dense, [errors.sum()]])
            return value + penalty @ parameters**2 / 2, gradient + penalty * parameters

        bounds = Bounds(ub=np.repeat([np.inf, 0, np.inf], sizes)) if falling else None
        options = {"maxiter": MAX_STEPS, "ftol": 1e-6 if falling else 3e-4, "maxcor": 5}
        first = np.r_[start.weights_of(columns), start.dense, start.bias] if start else 0 * penalty
        # On such small products, more threads only wait for one another, and round differently.
        with threadpool_limits(1, "blas"):
            found = minimize(loss, first, (), "L-BFGS-B", True, bounds=bounds, options=options)
        return cls(columns.astype("i4"), *np.split(found.x.astype("f4"), edges))


def save_models(models: Mapping[str, Logistic], path: Path) -> None:
    arrays = {f"{name}.{k}": v for name, model in models.items() for k, v in vars(model).items()}
    path.write_bytes(save(arrays))


def load_models(path: Path) -> dict[str, Logistic]:
    fields: dict[str, dict[str, np.ndarray]] = {}
    for key, array in load_file(path).items():
        name, _, field = key.partition(".")
        fields.setdefault(name, {})[field] = array
    return {name: Logistic(**arrays) for name, arrays in fields.items()}
