"""How two hypotheses differ, beyond how often: the paper's section VII, and Kuncheva's measures.

The paper describes the angle, expected COD and mimicry in words only. The formulas are our reading.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import warn
from cod_lib.held_out import HeldOut
from cod_lib.measures.averages import (
    mean_distances,
    mean_errors,
    over_folds,
    over_repeats,
    pair_index,
)
from cod_lib.measures.chance import expected_cod, expected_distance, mimicry_error, soft_shares
from cod_lib.outputs import Labels

PARTITIONS = ["CC", "CI", "IC", "IS", "IX"]
_CAPA = ["soft_cod", "agreement", "chance_agreement"]


def partitions(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The five `PARTITIONS` as shares, each a matrix over the pairs of rows in `labels`.

    C is correct and I incorrect. In IS both make the same mistake, in IX different ones.
    """
    right = labels == truth
    n_right = np.count_nonzero(right, axis=1)
    differ, one_right = (
        np.rint(Labels.distances(x) * len(truth)) for x in (labels, right.view(np.uint8))
    )
    cc = (n_right[:, None] + n_right - one_right) / 2
    ci, ic = n_right[:, None] - cc, n_right[None] - cc
    return np.array([cc, ci, ic, len(truth) - differ - cc, differ - ci - ic]) / len(truth)


def cod_angle(error_a: Any, error_b: Any, cod: Any) -> Any:
    """The angle at h0 in degrees, by the law of cosines. Undefined if either makes no error."""
    cosine = ratio(error_a**2 + error_b**2 - cod**2, 2 * error_a * error_b)
    return np.degrees(np.arccos(np.clip(np.round(cosine, 12), -1, 1)))


def ratio(numerator: Any, denominator: Any) -> Any:
    """NaN where the denominator is 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def pair_shares(held_out: HeldOut, quick: bool = False) -> pd.DataFrame:
    """A row per pair, with the measures that can be averaged over tasks, on one task.

    `quick` leaves mimicry and `soft_cod` empty. Numbers have only the distances and dominance.
    """
    cod = mean_distances(held_out)
    found = {"cod": cod} | (
        _of_labels(held_out, cod, quick) if held_out.classes else _of_numbers(held_out)
    )
    a, b = np.triu_indices(len(cod), k=1)
    values = np.column_stack(
        [np.broadcast_to(matrix, cod.shape)[a, b] for matrix in found.values()]
    )
    return pd.DataFrame(values, pair_index(tuple(held_out.algorithms)).copy(), list(found))


def _of_labels(task: HeldOut, cod: np.ndarray, quick: bool) -> dict[str, Any]:
    found = dict.fromkeys([*PARTITIONS, "ecod", "mimicry_ab", "mimicry_ba", *_CAPA], np.nan * cod)
    # ECOD and mimicry are fitted to the patterns, and a single fold has too few for that.
    if not quick:
        found["mimicry_ab"] = over_repeats(task, lambda labels, _: mimicry_error(labels))
        found["mimicry_ba"] = found["mimicry_ab"].T
    if task.has_truth:
        found |= zip(PARTITIONS, over_folds(task, partitions), strict=True)
        found["ecod"] = over_repeats(task, expected_cod)
    hard, repeats = np.array([cod, 1 - cod, found["CC"] + found["CI"]]), range(len(task.fold))
    each = (soft_shares(task.repeat(repeat), not quick) for repeat in repeats)
    soft, agreement, a = np.divide(sum(hard if own is None else own for own in each), len(repeats))
    wrong_classes = max(1, len(np.unique(task.truth)) - 1) if task.has_truth else np.nan
    chance = a * a.T + (1 - a) * (1 - a.T) / wrong_classes
    return found | dict(zip(_CAPA, [np.nan if quick else soft, agreement, chance], strict=True))


def _of_numbers(task: HeldOut) -> dict[str, Any]:
    errors = mean_errors(task)[None]
    expected = over_repeats(task, expected_distance) / task.scale
    nearer = over_repeats(task, _nearer)
    found = {"error_a": errors.T, "error_b": errors, "ecod": expected}
    return found | {"dominance_ab": nearer, "dominance_ba": nearer.T}


def _nearer(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """At [a, b], the share of the patterns on which a is nearer to the truth."""
    misses = np.abs(values - truth)
    return np.array([np.count_nonzero(row < misses, axis=1) for row in misses]) / len(truth)


def with_ratios(shares: pd.DataFrame) -> pd.DataFrame:
    """Add all that follows from the shares. Average the shares first, never the ratios."""
    cod, relative = shares["cod"], ratio(shares["cod"], shares["ecod"])
    if "CC" not in shares:
        angle = cod_angle(shares["error_a"], shares["error_b"], cod)
        return shares.assign(angle=angle, relative_cod=relative)
    cc, ci, ic = shares["CC"], shares["CI"], shares["IC"]
    both_wrong = shares["IS"] + shares["IX"]
    error_a, error_b = ic + both_wrong, ci + both_wrong
    together, apart = cc * both_wrong, ci * ic
    spread = np.sqrt(error_a * (cc + ci) * error_b * (cc + ic))
    soft, agreement, chance = (shares.get(name, np.nan * cod) for name in _CAPA)
    derived = {
        "error_a": error_a,
        "error_b": error_b,
        "dominance_ab": ratio(ci, cod),
        "dominance_ba": ratio(ic, cod),
        "angle": cod_angle(error_a, error_b, cod),
        "relative_cod": relative,
        "q_statistic": ratio(together - apart, together + apart),
        "correlation": ratio(together - apart, spread),
        "disagreement": ci + ic,
        "double_fault": both_wrong,
        "soft_cod": soft,
        "error_consistency": kappa(cc + both_wrong, (cc + ci) * (cc + ic) + error_a * error_b),
        "capa": kappa(agreement, chance),
        "same_mistake": ratio(shares["IS"], both_wrong),
    }
    return pd.concat([shares.drop(columns=_CAPA, errors="ignore"), pd.DataFrame(derived)], axis=1)


def kappa(observed: Any, by_chance: Any) -> Any:
    """How much of the way from chance to full agreement is covered."""
    return ratio(observed - by_chance, np.round(1 - by_chance, 14))


def measure_pairs(
    tasks: Mapping[str, HeldOut],
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], float],
    algorithms: Sequence[str] | None = None,
) -> pd.Series:
    """Any `measure(a, b, truth)` for every pair of the `algorithms`, averaged as COD is.

    It is taken on each fold, so it should be a share. For a ratio, divide two such results.
    """
    every = next(iter(tasks.values())).algorithms
    pairs = list(combinations([n for n in every if algorithms is None or n in algorithms], 2))
    rows = [(every.index(a), every.index(b)) for a, b in pairs]

    def on_fold(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.array([measure(labels[a], labels[b], truth) for a, b in rows])

    means = np.mean([over_folds(task, on_fold) for task in tasks.values()], axis=0)
    if np.isnan(means).any():
        warn(
            "The measure is undefined on some fold, and so is its mean. If it is a ratio, "
            "measure the top and the bottom separately, and divide the results."
        )
    return pd.Series(means, pd.MultiIndex.from_tuples(pairs, names=["a", "b"]))


def pair_table(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Every measure for every pair, over all the tasks."""
    return with_ratios(sum(map(pair_shares, tasks.values())) / len(tasks))
