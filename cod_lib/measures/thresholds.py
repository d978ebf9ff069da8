"""Predict two classes at another threshold, from stored scores and without fitting again."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cod_lib.core.classes import positive_classes, true_classes
from cod_lib.core.errors import InputError, warn
from cod_lib.core.held_out import HeldOut
from cod_lib.settings import Judging


def require_two_classes(task: str, classes: int) -> None:
    if classes != 2:
        raise InputError(
            f"`threshold` and `flag_share` are for two classes, and {task} has {classes}."
        )


def apply_threshold(tasks: Mapping[str, HeldOut], given: Judging) -> dict[str, HeldOut]:
    """Predict `positive` from the probability `threshold` up, or for each model's top share.

    The share is of a repeat's pooled folds. Ties at its edge are broken at random. Only the
    scores decide, so labels that were cut already come out the same.
    """
    if given.threshold is None and given.flag_share is None:
        return dict(tasks)
    if given.positive is None and any(own.classes and not own.has_truth for own in tasks.values()):
        raise InputError("With no truth, say which class to flag: `positive`.")
    for name, task in tasks.items():
        require_two_classes(name, len(true_classes(task)))
    labels = positive_classes(tasks, given.positive)
    return {name: _relabelled(task, labels[name], given) for name, task in tasks.items()}


def _relabelled(task: HeldOut, positive: str, given: Judging) -> HeldOut:
    threshold, share = given.threshold, given.flag_share or 0
    negative = next(label for label in true_classes(task) if label != positive)
    yes, no = task.classes.index(positive), task.classes.index(negative)
    shuffle = np.random.default_rng(0).permutation(len(task.truth))  # a file may be sorted by class
    predicted, unscored = task.predicted.copy(), dict[str, None]()
    for repeat, row in np.ndindex(predicted.shape[:2]):
        name, labels = task.algorithms[row], predicted[repeat, row]
        scores = (task.scores if threshold is None else task.probabilities)(name, repeat)
        if scores is None:
            unscored[name] = None
            continue
        # A missing answer stays missing.
        rows = shuffle[((task.fold[repeat] >= 0) & np.isin(labels, [yes, no]))[shuffle]]
        if threshold is None:
            highest_first = rows[np.argsort(-scores[rows, yes], kind="stable")]
            flagged = highest_first[: round(share * len(rows))]
        else:
            flagged = rows[scores[rows, yes] >= threshold]
        labels[rows], labels[flagged] = no, yes
    lacking = "scores" if threshold is None else "probabilities"
    if len(unscored) == len(task.algorithms):
        raise InputError(
            f"No model has {lacking} to apply a threshold to. To import some, see `probabilities`."
        )
    if unscored:
        warn(f"These have no {lacking}, and keep their own labels: {', '.join(unscored)}.")
    return replace(task, predicted=predicted)
