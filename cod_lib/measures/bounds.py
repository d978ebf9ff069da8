"""Equations 3 to 6 and the triangle inequality, checked on every test fold."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb

import numpy as np
import pandas as pd

from cod_lib.errors import warn
from cod_lib.held_out import HeldOut

ROUNDING = 1e-9  # far less than one pattern's share of any fold
_MOST_CASES = 3_000_000  # for one bound. They grow with the square or the cube of the algorithms.
_MOST_FOR_ALL_TRIPLES = 100


@dataclass(frozen=True, eq=False)
class Bound:
    """A statement `left relation right`, with both sides' values in every case."""

    name: str
    left_name: str
    relation: str
    right_name: str
    left: np.ndarray
    right: np.ndarray

    def violations(self) -> int:
        excess = self.left - self.right
        wrong_by = {"=": np.abs(excess), "≤": excess, "≥": -excess}[self.relation]
        is_met = wrong_by <= ROUNDING * np.maximum(1, self.right)  # so that NaN is a violation
        return int(np.count_nonzero(~is_met))


def fold_bounds(tasks: Mapping[str, HeldOut]) -> list[Bound]:
    """The bounds for every algorithm, pair and triple on every fold, up to `_MOST_CASES`."""
    first_task = next(iter(tasks.values()))
    kind, size = first_task.kind, len(first_task.algorithms)
    every_fold = ((*fold, task.scale) for task in tasks.values() for fold in task.folds())
    folds = list(islice(every_fold, _MOST_CASES // max(1, comb(size, 2))))
    if next(every_fold, None):
        warn(f"With {size} algorithms, the bounds are checked on the first {len(folds):,} folds.")
    # The truth is the output of h0, the perfect classifier, so it joins in as one more row.
    cod = np.array([kind.distances(np.vstack([own, truth])) / scale for own, truth, scale in folds])
    errors = np.array([kind.errors(own, truth) / scale for own, truth, scale in folds])
    a, b = np.triu_indices(errors.shape[1], k=1)
    between, first, second = cod[:, a, b], errors[:, a], errors[:, b]
    affordable = _MOST_CASES // max(1, comb(size, 3 if size <= _MOST_FOR_ALL_TRIPLES else 2))
    scope = f", first {affordable:,} folds" if affordable < len(folds) else ""
    return [
        Bound("Equations 3 and 4", "D(h0, h)", "=", "ε", cod[:, -1, :-1], errors),
        Bound("Equation 5", "D(h1, h2)", "≤", "ε1 + ε2", between, first + second),
        Bound("Equation 6", "D(h1, h2)", "≥", "|ε1 − ε2|", between, np.abs(first - second)),
        triangle_bound(cod[:affordable, :-1, :-1], f"Triangle inequality{scope}"),
    ]


def triangle_bound(matrices: np.ndarray | pd.DataFrame, name: str = "Triangle inequality") -> Bound:
    """For every triple in a matrix, or in a stack of them. Only the longest side can fail.

    With very many algorithms, each pair stands for all its triples by its shortest way round.
    """
    cod = np.asarray(matrices)
    if (size := cod.shape[-1]) > _MOST_FOR_ALL_TRIPLES:
        legs, way_round = cod + np.diag(np.full(size, np.inf)), np.full(cod.shape, np.inf)
        for third in range(size):
            np.minimum(way_round, legs[..., third, None] + legs[..., None, third, :], out=way_round)
        a, b = np.triu_indices(size, k=1)
        return Bound(name, "side", "≤", "shortest way round", cod[..., a, b], way_round[..., a, b])
    a, b, c = np.array(list(combinations(range(cod.shape[-1]), 3)), dtype=int).reshape(-1, 3).T
    sides = np.array([cod[..., a, b], cod[..., b, c], cod[..., a, c]])
    longest = sides.max(axis=0)
    return Bound(name, "longest side", "≤", "sum of the others", longest, sides.sum(0) - longest)


def count_violations(bounds: list[Bound]) -> pd.DataFrame:
    rows = {
        bound.name: {
            "statement": f"{bound.left_name} {bound.relation} {bound.right_name}",
            "cases": bound.left.size,
            "exactly_met": int(np.count_nonzero(np.abs(bound.left - bound.right) <= ROUNDING)),
            "violations": bound.violations(),
        }
        for bound in bounds
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("bound")
