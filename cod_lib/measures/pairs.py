"""How two models differ, beyond how often: the paper's section VII, and Kuncheva's measures.

`pair_shares` measures every pair on one task. Those tables are averaged over the tasks, and
`with_ratios` then adds what follows from them. To add a column to `pairs.csv`:

- If it follows from the five partitions, add a line to `derived` in `with_ratios`.
- If it needs the predictions, add a line to `_label_measures`, such as

      measures["mine"] = mean_over_folds(task, function)

  where `function(labels, truth)` takes an (n_models, n_cases) array and returns an (n_models,
  n_models) one. For a ratio, which a small fold would bias, pass `task.pooled()` instead.

To try a measure with no change here, pass a function to `measure_pairs`. The paper describes the
angle, expected COD and mimicry in words only, so their formulas are our reading.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, by_pair, mean_over_folds, task_cod, task_errors, warn
from cod_lib.core.partitions import PARTITIONS, partitions

Values: TypeAlias = pd.Series | np.ndarray | float

_PER_TASK = ["q_statistic", "correlation", "error_consistency"]

_CELLS_AT_ONCE = 200_000


def cod_angle(error_a: Values, error_b: Values, cod: Values) -> Values:
    """The angle at h0 in degrees, by the law of cosines. Undefined if either makes no error."""
    cosine = ratio(error_a**2 + error_b**2 - cod**2, 2 * error_a * error_b)
    return np.degrees(np.arccos(np.clip(np.round(cosine, 12), -1, 1)))


def ratio(numerator: Values, denominator: Values) -> pd.Series | np.ndarray:
    """NaN where the denominator is 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def pair_shares(held_out: HeldOut, quick: bool = False) -> pd.DataFrame:
    """Measure every pair on one dataset, in ways that can be averaged over datasets.

    Parameters
    ----------
    held_out : HeldOut
        The held-out predictions for the dataset.
    quick : bool
        Whether to skip mimicry and `soft_cod`, which are slow, and leave them empty.

    Returns
    -------
    DataFrame
        A row per pair, for `with_ratios`: `cod`, the five partitions, `ecod`, mimicry, and the
        parts of the ratios. Numbers have only the distances and dominance.
    """
    matrix = task_cod(held_out)
    cod, (a, b) = matrix.to_numpy(), np.triu_indices(len(matrix), k=1)
    more = _label_measures(held_out, cod, quick) if held_out.classes else _number_measures(held_out)
    values = [np.broadcast_to(own, cod.shape)[a, b] for own in (cod, *more.values())]
    return pd.DataFrame(np.column_stack(values), by_pair(matrix).index, ["cod", *more])


def _label_measures(task: HeldOut, cod: np.ndarray, quick: bool) -> dict[str, np.ndarray]:
    """Each measure as an (n_models, n_models) matrix, which is NaN if it is not computed."""
    undefined = np.full(cod.shape, np.nan)
    measures = dict.fromkeys([*PARTITIONS, "ecod", "mimicry_ab", "mimicry_ba"], undefined)
    # Expected COD and mimicry are fitted to the cases, and a single fold has too few for that.
    if task.has_truth:
        measures.update(zip(PARTITIONS, mean_over_folds(task, partitions), strict=True))
        measures["ecod"] = mean_over_folds(task.pooled(), expected_cod)
    if task.graded:  # the right option is at no fixed place, so the places alone show too little
        by_chance = _by_chance(task, measures["CC"] + measures["CI"])
        measures["ecod"] = np.minimum(measures["ecod"], 1 - by_chance)
    if not quick:
        mimicry = mean_over_folds(task.pooled(), lambda labels, truth: mimicry_error(labels))
        measures["mimicry_ab"], measures["mimicry_ba"] = mimicry, mimicry.T
    measures |= _error_correlations(*(measures[name] for name in PARTITIONS))
    return measures | _probability_measures(task, cod, measures["CC"] + measures["CI"], quick)


def _error_correlations(
    cc: np.ndarray, ci: np.ndarray, ic: np.ndarray, same: np.ndarray, different: np.ndarray
) -> dict[str, np.ndarray]:
    """On one task, since over easy and hard tasks together even independent models err alike.

    Where one is undefined it is 0, with a weight of 0, so that a mean over tasks leaves it out.
    """
    both_wrong = same + different
    error_a, error_b = ic + both_wrong, ci + both_wrong
    together, apart, both_right_by_chance = cc * both_wrong, ci * ic, (cc + ci) * (cc + ic)
    values = [
        ratio(together - apart, together + apart),
        ratio(together - apart, np.sqrt(error_a * error_b * both_right_by_chance)),
        _beyond_chance(cc + both_wrong, both_right_by_chance + error_a * error_b),
    ]
    measures: dict[str, np.ndarray] = {}
    for name, value in zip(_PER_TASK, values, strict=True):
        measures |= {name: np.nan_to_num(value), f"{name}_weight": 1.0 * ~np.isnan(value)}
    return measures


def _probability_measures(
    task: HeldOut, cod: np.ndarray, accuracy: np.ndarray, quick: bool
) -> dict[str, np.ndarray]:
    """`soft_cod`, and the two sides of CAPA: Goel's chance-adjusted probabilistic agreement."""
    from_labels = np.array([cod, 1 - cod, accuracy])  # if no model has probabilities
    repeats = [probability_agreement(one, not quick) for one in task.repeats()]
    total = sum(from_labels if repeat is None else repeat for repeat in repeats)
    soft_cod, agreement, right = np.divide(total, len(repeats))
    chance = _by_chance(task, right)
    soft_cod = soft_cod * np.nan if quick else soft_cod
    return {"soft_cod": soft_cod, "agreement": agreement, "chance_agreement": chance}


def _by_chance(task: HeldOut, right: np.ndarray) -> np.ndarray:
    """How often independent models agree, if each spreads its mistakes evenly."""
    wrong_classes = max(1, len(np.unique(task.truth)) - 1) if task.has_truth else np.nan
    same = 1 / wrong_classes if task.graded is None else task.graded
    return right * right.T + (1 - right) * (1 - right.T) * same


def _number_measures(task: HeldOut) -> dict[str, Any]:
    errors = task_errors(task).to_numpy()[None]
    expected = mean_over_folds(task.pooled(), expected_distance) / task.scale
    nearer = mean_over_folds(task.pooled(), _nearer)
    found = {"error_a": errors.T, "error_b": errors, "ecod": expected}
    return found | {"dominance_ab": nearer, "dominance_ba": nearer.T}


def _nearer(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """At [a, b], the share of the cases on which a is nearer to the truth."""
    misses = np.abs(values - truth)
    return np.array([np.count_nonzero(row < misses, axis=1) for row in misses]) / len(truth)


def with_ratios(shares: pd.DataFrame) -> pd.DataFrame:
    """Add the measures that are ratios of shares, such as the angle and `relative_cod`.

    Parameters
    ----------
    shares : DataFrame
        From `pair_shares`, or the mean of several such tables.

    Returns
    -------
    DataFrame
        With the columns of `pair_table`.
    """
    cod, relative = shares["cod"], ratio(shares["cod"], shares["ecod"])
    if "CC" not in shares:
        angle = cod_angle(shares["error_a"], shares["error_b"], cod)
        return shares.assign(angle=angle, relative_cod=relative)
    ci, ic = shares["CI"], shares["IC"]
    both_wrong = shares["IS"] + shares["IX"]
    error_a, error_b = ic + both_wrong, ci + both_wrong
    q, correlation, consistency = (ratio(shares[n], shares[f"{n}_weight"]) for n in _PER_TASK)
    derived = {
        "error_a": error_a,
        "error_b": error_b,
        "dominance_ab": ratio(ci, cod),
        "dominance_ba": ratio(ic, cod),
        "angle": cod_angle(error_a, error_b, cod),
        "relative_cod": relative,
        "q_statistic": q,
        "correlation": correlation,
        "disagreement": ci + ic,
        "double_fault": both_wrong,
        "soft_cod": shares["soft_cod"],
        "error_consistency": consistency,
        "capa": _beyond_chance(shares["agreement"], shares["chance_agreement"]),
        "same_mistake": ratio(shares["IS"], both_wrong),
    }
    used_up = [*derived, "agreement", "chance_agreement", *(f"{n}_weight" for n in _PER_TASK)]
    return pd.concat([shares.drop(columns=used_up, errors="ignore"), pd.DataFrame(derived)], axis=1)


def _beyond_chance(observed: Values, by_chance: Values) -> pd.Series | np.ndarray:
    """How much of the way from chance to full agreement is covered."""
    return ratio(observed - by_chance, np.round(1 - by_chance, 14))


def measure_pairs(
    tasks: Mapping[str, HeldOut],
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], float],
    algorithms: Sequence[str] | None = None,
) -> pd.Series:
    """Apply a measure of your own to every pair of models, and average it as COD is averaged.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    measure : callable
        Takes two models' predictions and the truth on one fold, and returns a share. For a ratio,
        divide two such results.
    algorithms : list of str, optional
        The models. By default all of them.

    Returns
    -------
    Series
        Indexed by the pair, `a` and `b`.
    """
    every = next(iter(tasks.values())).algorithms
    pairs = list(combinations([n for n in every if algorithms is None or n in algorithms], 2))
    rows = [(every.index(a), every.index(b)) for a, b in pairs]

    def on_fold(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.array([measure(labels[a], labels[b], truth) for a, b in rows])

    means = np.mean([mean_over_folds(task, on_fold) for task in tasks.values()], axis=0)
    if np.isnan(means).any():
        warn(
            "The measure is undefined on some fold, and so is its mean. If it is a ratio, "
            "measure the top and the bottom separately, and divide the results."
        )
    return pd.Series(means, pd.MultiIndex.from_tuples(pairs, names=["a", "b"]))


def pair_table(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Measure how every pair of models differs, over all the datasets.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.

    Returns
    -------
    DataFrame
        Indexed by the pair, `a` and `b`. It has `cod`; the partitions `CC`, `CI`, `IC`, `IS` and
        `IX`; `error_a` and `error_b`; `ecod` and `relative_cod`; `angle`; `dominance_ab`,
        `mimicry_ab` and their reverses; `q_statistic`, `correlation`, `disagreement` and
        `double_fault`; and `soft_cod`, `error_consistency`, `capa` and `same_mistake`.
        docs/measures.md defines them.
    """
    return with_ratios(sum(map(pair_shares, tasks.values())) / len(tasks))


def expected_cod(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """COD if two were independent given the class: 1 − Σy P(y) Σk P(h1 = k | y) P(h2 = k | y)."""
    from scipy.sparse import csr_array

    # A row per model, with its confusion matrix laid flat: only the cells that occur.
    size = int(labels.max()) + 1
    offsets = truth.astype(np.int64) * size
    cells, counts = zip(*(np.unique_counts(offsets + row) for row in labels), strict=True)
    columns, occurring = pd.factorize(np.concatenate(cells))
    confusions = csr_array((np.concatenate(counts), columns, np.cumsum([0, *map(len, cells)])))
    confusions = confusions.multiply(np.bincount(truth)[occurring // size] ** -0.5).tocsc()
    is_common = np.diff(confusions.indptr) > len(labels) / 10  # such cells are quicker when dense
    common, rare = confusions[:, is_common].toarray(), confusions[:, ~is_common]
    agreeing = common @ common.T + rare @ rare.T
    return (1 - agreeing / len(truth)).round(13).clip(min=0)  # so that none is exactly 0


def mimicry_error(labels: np.ndarray) -> np.ndarray:
    """At [a, b], the error of the best relabelling of a as b.

    The best one sends each label of a to the label that b most often gives those cases.
    """
    blocks = np.array_split(labels, min(len(labels), labels.size // _CELLS_AT_ONCE + 1))
    size = int(labels.max()) + 1
    matched = [np.concatenate([_matched(a, block, size) for block in blocks]) for a in labels]
    return 1 - np.array(matched) / labels.shape[1]


def _matched(a: np.ndarray, others: np.ndarray, size: int) -> np.ndarray:
    """For each of the others, the cases that the best relabelling of `a` gets right."""
    rows = np.arange(len(others), dtype=np.int32 if len(others) * size**2 < 2**31 else np.int64)
    cells = (rows[:, None] * size + a.astype(rows.dtype)) * size + others.astype(rows.dtype)
    if size**2 <= 10 * len(a):  # a whole table of counts is quicker, while it is small
        counts = np.bincount(cells.ravel(), minlength=len(others) * size**2)
        return counts.reshape(-1, size, size).max(axis=2).sum(axis=1)
    cells, labels = np.sort(cells).ravel(), np.sort(a)
    # After sorting, every row has the cases of each label of `a` in the same places.
    places = np.arange(len(cells), dtype=np.int32)
    run_starts = np.maximum.accumulate(places * (np.diff(cells, prepend=-1) != 0))
    lengths = (places - run_starts + 1).reshape(len(others), -1)
    return np.maximum.reduceat(lengths, np.unique(labels, return_index=True)[1], 1).sum(axis=1)


def expected_distance(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The distance between regressors if each kept its errors, but they fell independently."""
    bias, variance = np.array([[(row - truth).mean(), (row - truth).var()] for row in values]).T
    return np.sqrt(variance[:, None] + variance + (bias[:, None] - bias) ** 2)


def probability_agreement(one: HeldOut, with_distance: bool = True) -> np.ndarray | None:
    """On one repeat, for each pair: ½ Σ |p − q|, Σ p q, and the first's probability of the truth.

    Each fold weighs the same, as for COD. A label counts as certain. None if all are labels.
    """
    from scipy.spatial.distance import pdist, squareform

    given = [one.probabilities(name) for name in one.algorithms]
    if all(own is None for own in given):
        return None
    sizes, models, classes = np.bincount(one.fold[0]), len(given), np.arange(len(one.classes))
    weight = 1 / (sizes[one.fold[0]] * np.count_nonzero(sizes))
    shares, step = np.zeros((3, models, models)), 10 * _CELLS_AT_ONCE // (models * len(classes)) + 1
    for rows in (slice(start, start + step) for start in range(0, len(weight), step)):
        sides = zip(one.predicted[0], given, strict=True)
        p = np.array(
            [labels[rows, None] == classes if own is None else own[rows] for labels, own in sides]
        )
        weighted = (p * weight[rows, None]).reshape(models, -1)
        if with_distance:
            shares[0] += squareform(pdist(weighted, "cityblock")) / 2
        shares[1] += weighted @ p.reshape(models, -1).T
        shares[2] += (weighted @ (one.truth[rows, None] == classes).ravel())[:, None]
    return shares
