"""Set the predictions of several runs side by side, as if one run had made them all."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.core import UNTESTED, HeldOut, InputError, is_no_answer, no_answer, warn
from cod_lib.reading.limits import MOST_MODELS, require_at_most


def join_runs(runs: Mapping[str, Mapping], tested: Callable | None = None) -> dict[str, HeldOut]:
    """The tasks that all the runs have. Each model is named after its run too.

    If a run has only some of a task's rows, `tested(run, task)` says which, as `Run.tested` does.
    """
    tasks = dict.fromkeys(task for run in runs.values() for task in run)
    shared = [task for task in tasks if all(task in run for run in runs.values())]
    if not shared:
        raise InputError(
            f"The runs have no task in common. Among them are: {', '.join(tasks)}. "
            "Imported predictions take their task's name from a column called task."
        )
    if others := [task for task in tasks if task not in shared]:
        warn(f"Left out, as not every run has them: {', '.join(others)}.")
    joined = {}
    for task in shared:
        parts = {name: _with_own_gaps(name, run[task]) for name, run in runs.items()}
        masks = [tested(name, task) for name in runs] if tested else []
        joined[task] = _joined(task, *_tested_by_all(task, parts, masks))
    return joined


def _tested_by_all(
    task: str, parts: dict[str, HeldOut], masks: list[np.ndarray]
) -> tuple[dict[str, HeldOut], np.ndarray]:
    """Each run's predictions for the rows that all of them tested, and those rows' positions."""
    if len(set(map(len, masks))) != 1 or all(np.array_equal(own, masks[0]) for own in masks):
        return parts, np.arange(len(next(iter(parts.values())).truth))  # two tables, or one split
    if not (common := np.all(masks, axis=0)).any():
        raise _nothing_in_common(task)
    warn(f"Of {task}, only the {common.sum():,} cases that every run tested are compared.")
    kept = {
        name: part.take(np.flatnonzero(common[mask]))
        for (name, part), mask in zip(parts.items(), masks, strict=True)
    }
    return kept, np.flatnonzero(common)


def _nothing_in_common(task: str) -> InputError:
    return InputError(f"The runs tested no case of {task} in common. Give them one split.")


def _joined(task: str, parts: Mapping[str, HeldOut], rows: np.ndarray) -> HeldOut:
    leader = max(parts, key=lambda name: parts[name].has_truth)
    first = parts[leader]
    for name, part in parts.items():
        if problem := _mismatch(part, first, rows):
            raise InputError(f"{name} and {leader} cannot be paired on {task}: {problem}.")
    labels = dict.fromkeys(label for part in [first, *parts.values()] for label in part.classes)
    classes = pd.Index(sorted(labels, key=is_no_answer))
    fold = _shared_folds(task, [part.fold for part in parts.values()])
    sources = {f"{run}: {m}": (part, m) for run, part in parts.items() for m in part.algorithms}
    require_at_most(len(sources), MOST_MODELS, "models", "The set of runs")

    def renumbered(part: HeldOut, values: np.ndarray) -> np.ndarray:
        numbers = classes.get_indexer(part.classes).astype(np.min_scalar_type(len(classes)))
        return numbers.take(values, mode="clip") if part.classes else values  # untested: any label

    def scores(name: str, repeat: int) -> np.ndarray | None:
        part, model = sources[name]
        if part.classes == list(classes):
            return part.scores(model, repeat)
        # Only for probabilities is it known what a class that the model lacks should get.
        has_all = len(part.classes) == len(classes)
        if (own := (part.scores if has_all else part.probabilities)(model, repeat)) is None:
            return None
        by_class = pd.DataFrame(own, columns=part.classes)
        return by_class.reindex(columns=classes, fill_value=0).to_numpy(float)

    predicted = [renumbered(part, part.predicted[: len(fold)]) for part in parts.values()]
    return replace(
        first,
        algorithms=list(sources),
        classes=list(classes),
        predicted=np.concatenate(predicted, axis=1),
        truth=renumbered(first, first.truth) if first.has_truth else first.truth,
        fold=fold,
        scores=scores,
        costs=None,
        groups=next((part.groups for part in parts.values() if part.groups is not None), None),
    )


def _with_own_gaps(run: str, part: HeldOut) -> HeldOut:
    """Missing answers are named after the run, so that namesakes in two runs do not share them."""
    labels = {no_answer(model): no_answer(f"{run}: {model}") for model in part.algorithms}
    return replace(part, classes=[labels.get(label, label) for label in part.classes])


def _shared_folds(task: str, folds: list[np.ndarray]) -> np.ndarray:
    repeats = min(map(len, folds))
    if any(len(own) > repeats for own in folds):
        warn(f"Only the repeats that every run has are compared: the first {repeats}.")
    stacked = np.array([own[:repeats] for own in folds])
    if (stacked == stacked[0]).all():
        return folds[0][:repeats]
    is_tested = stacked.min(axis=0) >= 0
    if not is_tested.any(axis=1).all():
        raise _nothing_in_common(task)
    only = "" if is_tested.all() else ", on the cases that all of them tested"
    warn(f"The runs have different folds, so each repeat is measured as a whole{only}.")
    return np.where(is_tested, 0, UNTESTED).astype(np.int8)


def _mismatch(part: HeldOut, first: HeldOut, rows: np.ndarray) -> str:
    """Why the two do not list the same cases in one order. Row numbers say nothing of that."""
    truth = part.truth
    if part.kind is not first.kind:
        return "one predicts classes and the other numbers"
    if len(truth) != len(first.truth):
        return f"they have {len(truth):,} and {len(first.truth):,} cases"
    if part.has_truth and part.classes:
        if (pd.Index(first.classes).get_indexer(part.classes)[truth] != first.truth).any():
            return "their true classes differ, or are in another order"
    elif part.has_truth and not np.allclose(truth, first.truth, rtol=0, atol=1e-6 * first.scale):
        return "their true values differ, or are in another order"
    ids, others = part.patterns.map(str), first.patterns.map(str)
    counts = [pd.Index(rows + start) for start in (0, 1)]
    is_numbered = any(own.patterns.equals(count) for own in (part, first) for count in counts)
    if len(differ := np.flatnonzero(np.asarray(ids) != np.asarray(others))) and not is_numbered:
        return f"where one has the id {ids[differ[0]]}, the other has {others[differ[0]]}"
    return ""
