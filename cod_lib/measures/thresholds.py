"""Label the cases at another threshold, from stored scores and without fitting again."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, is_no_answer, positive_classes, require_truth, true_classes
from cod_lib.core.errors import InputError, warn
from cod_lib.measures.uncertainty import validation_folds
from cod_lib.settings import Judging


def require_two_classes(task: str, classes: int) -> None:
    if classes != 2:
        raise InputError(f"`threshold` and `flag_share` are for two classes. {task} has {classes}.")


def apply_threshold(tasks: Mapping[str, HeldOut], given: Judging) -> dict[str, HeldOut]:
    """Predict `positive` from a `threshold` up, for a `flag_share`, or where that costs least.

    The share is of a repeat's pooled folds, and ties at its edge are broken at random. With only a
    `miss_cost`, each fold is flagged at the threshold that costs least on the other folds. Only the
    scores decide, so labels that were cut already come out the same.
    """
    is_cut = given.threshold is not None or given.flag_share is not None
    if given.miss_cost:
        require_truth(tasks, "`miss_cost`")
    elif not is_cut:
        return dict(tasks)
    if given.positive is None and any(own.classes and not own.has_truth for own in tasks.values()):
        raise InputError("With no truth, say which class to flag: `positive`.")
    for name, task in tasks.items():
        if is_cut:
            require_two_classes(name, len(true_classes(task)))
        elif not task.classes:
            raise InputError("`miss_cost` is for classes, and these predictions are numbers.")
    labels = positive_classes(tasks, given.positive)
    return {name: _relabelled(task, labels[name], given) for name, task in tasks.items()}


def cheapest_thresholds(task: HeldOut, positive: str, miss_cost: float) -> pd.Series:
    """For use on new cases, so chosen on all of the first repeat. NaN without scores."""
    one, yes = task.repeat(0), task.classes.index(positive)
    found = pd.Series(np.nan, one.algorithms, name="threshold")
    for name, labels in zip(one.algorithms, one.predicted[0], strict=True):
        if (scores := one.scores(name, 0)) is not None:
            rows = _has_answer(one, labels)
            found[name] = _cheapest(scores[rows, yes], one.truth[rows] == yes, miss_cost)
    return found


def _cheapest(scores: np.ndarray, is_positive: np.ndarray, miss_cost: float) -> float:
    """Halfway between two scores, or infinite if it is cheapest to flag all or none."""
    levels, level = np.unique(scores.clip(-1e300, 1e300), return_inverse=True)
    saved = np.bincount(level, np.where(is_positive, miss_cost, -1))[::-1].cumsum()
    return np.r_[np.inf, (levels[1:] + levels[:-1])[::-1] / 2, -np.inf][np.r_[0, saved].argmax()]


def _has_answer(task: HeldOut, labels: np.ndarray) -> np.ndarray:
    return ~np.array(list(map(is_no_answer, task.classes)))[labels]


def _relabelled(task: HeldOut, positive: str, given: Judging) -> HeldOut:
    yes = task.classes.index(positive)
    others = np.array([task.classes.index(k) for k in true_classes(task) if k != positive], int)
    shuffle = np.random.default_rng(0).permutation(len(task.truth))  # a file may be sorted by class
    predicted, unscored, parts = task.predicted.copy(), dict[str, None](), task.fold.astype(int)
    is_by_cost = given.threshold is None and given.flag_share is None
    for repeat, own in enumerate(parts if is_by_cost else []):
        own[own >= 0] = validation_folds(task.repeat(repeat))
    for repeat, row in np.ndindex(predicted.shape[:2]):
        name, labels = task.algorithms[row], predicted[repeat, row]
        scores = (task.scores if given.threshold is None else task.probabilities)(name, repeat)
        if scores is None or not len(others):
            unscored[name] = None
            continue
        rows = shuffle[((task.fold[repeat] >= 0) & _has_answer(task, labels))[shuffle]]
        flagged = _flagged(scores[rows, yes], task.truth[rows] == yes, parts[repeat, rows], given)
        instead = others[scores[:, others].argmax(axis=1)]
        labels[rows] = np.where(flagged, yes, np.where(labels == yes, instead, labels)[rows])
    lacking = "scores" if given.threshold is None else "probabilities"
    if len(unscored) == len(task.algorithms) and not is_by_cost:
        raise InputError(
            f"No model has {lacking} to apply a threshold to. To import some, see `probabilities`."
        )
    if unscored and not is_by_cost:
        warn(f"These have no {lacking}, and keep their own labels: {', '.join(unscored)}.")
    if not given.miss_cost:
        return replace(task, predicted=predicted)
    # For a negative case, any true class but the positive one is a right answer.
    costs = np.ones((len(task.classes), len(task.classes)))
    costs[:, others], costs[yes], costs[yes, yes] = 0, given.miss_cost, 0
    return replace(task, predicted=predicted, costs=costs)


def _flagged(
    scores: np.ndarray, is_yes: np.ndarray, part: np.ndarray, given: Judging
) -> np.ndarray:
    if given.threshold is not None:
        return scores >= given.threshold
    if given.flag_share is not None:
        place = np.argsort(np.argsort(-scores, kind="stable"))
        return place < round(given.flag_share * len(scores))
    rest = (part != number for number in range(part.max(initial=0) + 1))
    cuts = [_cheapest(scores[own], is_yes[own], given.miss_cost or 1) for own in rest]
    return scores >= np.array(cuts)[part]
