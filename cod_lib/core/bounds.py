"""What error rates say about COD: the paper's Equations 3 to 6, and the triangle inequality.

With h0 for the model that is always right, and ε1 and ε2 for the error rates of h1 and h2:

    D(h0, h1) = ε1             Equation 3, and Equation 4 says the same of h2
    D(h1, h2) ≤ ε1 + ε2        Equation 5
    D(h1, h2) ≥ |ε1 − ε2|      Equation 6

These are theorems, so a violation would show a fault in how the distances were computed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb

import numpy as np
import pandas as pd

from cod_lib.core import _fast
from cod_lib.core.errors import warn
from cod_lib.core.held_out import HeldOut, require_truth

_TOLERANCE = 1e-9  # for rounding; far less than one case's share of any fold
# The number of checks grows with the square or the cube of the algorithms, so it has limits.
_MOST_CHECKS = 3_000_000
_MOST_ALGORITHMS_FOR_TRIPLES = 100


@dataclass(frozen=True, eq=False)
class Bound:
    """An equation or inequality, with the values of its two sides wherever it was checked.

    Parameters
    ----------
    name : str
        Such as "Equation 5".
    left_name, relation, right_name : str
        The statement in words. `relation` is "=", "≤" or "≥".
    left, right : ndarray
        The two sides' values, with an entry for each check.

    Examples
    --------
    >>> Bound("Equation 5", "D", "≤", "ε1 + ε2", np.array([0.2]), np.array([0.3])).violations()
    0
    """

    name: str
    left_name: str
    relation: str
    right_name: str
    left: np.ndarray
    right: np.ndarray

    def violations(self) -> int:
        """Count the checks in which the statement is false by more than rounding.

        Returns
        -------
        int
            A side that is NaN counts as a violation.

        Examples
        --------
        >>> Bound("A test", "x", "≤", "y", np.array([1, 5]), np.array([2, 2])).violations()
        1
        """
        excess = self.left - self.right
        wrong_by = {"=": np.abs(excess), "≤": excess, "≥": -excess}[self.relation]
        holds = wrong_by <= _TOLERANCE * np.maximum(1, self.right)
        return int(np.count_nonzero(~holds))


def fold_bounds(tasks: Mapping[str, HeldOut]) -> list[Bound]:
    """Check the bounds for every algorithm, pair and triple, on every test fold.

    With so many algorithms that one bound would need over three million checks, only the first
    folds are checked, and a warning or the bound's name says so.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        Each task's predictions, with the truth.

    Returns
    -------
    list of Bound
        Equations 3 and 4 together, Equation 5, Equation 6, and the triangle inequality.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> [bound.violations() for bound in fold_bounds({"pets": example_predictions()})]
    [0, 0, 0, 0]
    """
    require_truth(tasks, "Checking the bounds")
    distances, errors = _distances_and_errors_by_fold(tasks)
    from_h0, among_models = distances[:, -1, :-1], distances[:, :-1, :-1]
    n_folds, n_algorithms = errors.shape
    h1, h2 = np.triu_indices(n_algorithms, k=1)
    between, error_1, error_2 = among_models[:, h1, h2], errors[:, h1], errors[:, h2]

    checks_per_fold = comb(n_algorithms, 3 if n_algorithms <= _MOST_ALGORITHMS_FOR_TRIPLES else 2)
    affordable = _MOST_CHECKS // max(1, checks_per_fold)
    scope = f", first {affordable:,} folds" if affordable < n_folds else ""
    return [
        Bound("Equations 3 and 4", "D(h0, h)", "=", "ε", from_h0, errors),
        Bound("Equation 5", "D(h1, h2)", "≤", "ε1 + ε2", between, error_1 + error_2),
        Bound("Equation 6", "D(h1, h2)", "≥", "|ε1 − ε2|", between, np.abs(error_1 - error_2)),
        triangle_bound(among_models[:affordable], f"Triangle inequality{scope}"),
    ]


def triangle_bound(matrices: np.ndarray | pd.DataFrame, name: str = "Triangle inequality") -> Bound:
    """Check that in every triple of algorithms, the longest side is at most the other two together.

    Above 100 algorithms, each pair is checked once, against its shortest route through a third.
    That finds any violation with far fewer checks.

    Parameters
    ----------
    matrices : DataFrame, or ndarray of shape (..., n_algorithms, n_algorithms)
        One COD matrix, or a stack of them.
    name : str
        What to call the result.

    Returns
    -------
    Bound
        With a check for each triple in each matrix.

    Examples
    --------
    No COD matrix could be this one, since 0.9 is more than 0.1 + 0.2:

    >>> triangle_bound(np.array([[0, 0.1, 0.9], [0.1, 0, 0.2], [0.9, 0.2, 0]])).violations()
    1
    """
    cod = np.asarray(matrices)
    n_algorithms = cod.shape[-1]
    if n_algorithms > _MOST_ALGORITHMS_FOR_TRIPLES:
        a, b = np.triu_indices(n_algorithms, k=1)
        detours = _fast.shortest_detours(cod)
        return Bound(name, "side", "≤", "shortest way round", cod[..., a, b], detours[..., a, b])
    a, b, c = np.array(list(combinations(range(n_algorithms), 3)), dtype=int).reshape(-1, 3).T
    sides = np.array([cod[..., a, b], cod[..., b, c], cod[..., a, c]])
    longest = sides.max(axis=0)
    return Bound(name, "longest side", "≤", "sum of the others", longest, sides.sum(0) - longest)


def count_violations(bounds: list[Bound]) -> pd.DataFrame:
    """Summarise the checks of some bounds.

    Parameters
    ----------
    bounds : list of Bound
        From `fold_bounds` or `triangle_bound`.

    Returns
    -------
    DataFrame
        A row per bound. The columns are its `statement`, the number of checks (`cases`), those
        in which it is `exactly_met`, and its `violations`.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> count_violations(fold_bounds({"pets": example_predictions()})).loc["Equation 5"].to_dict()
    {'statement': 'D(h1, h2) ≤ ε1 + ε2', 'cases': 6, 'exactly_met': 5, 'violations': 0}
    """
    rows = {
        bound.name: {
            "statement": f"{bound.left_name} {bound.relation} {bound.right_name}",
            "cases": bound.left.size,
            "exactly_met": int(np.count_nonzero(np.abs(bound.left - bound.right) <= _TOLERANCE)),
            "violations": bound.violations(),
        }
        for bound in bounds
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("bound")


def _distances_and_errors_by_fold(tasks: Mapping[str, HeldOut]) -> tuple[np.ndarray, np.ndarray]:
    """The truth is what h0 predicts, so it joins each fold's distances as the last model."""
    n_algorithms = len(next(iter(tasks.values())).algorithms)
    folds = ((task, *fold) for task in tasks.values() for fold in task.folds())
    distances, errors = [], []
    for task, predicted, truth in islice(folds, _MOST_CHECKS // max(1, comb(n_algorithms, 2))):
        distances.append(task.kind.distances(np.vstack([predicted, truth])) / task.scale)
        errors.append(task.kind.errors(predicted, truth) / task.scale)
    if next(folds, None):
        warn(
            f"With {n_algorithms} algorithms, the bounds are checked on the first "
            f"{len(errors):,} folds."
        )
    return np.array(distances), np.array(errors)
