"""Set the predictions of several runs side by side, as if one run had made them all."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cod_lib.errors import MOST_MODELS, InputError, require_at_most, warn
from cod_lib.held_out import UNKNOWN, HeldOut


def side_by_side(runs: Mapping[str, Mapping[str, HeldOut]]) -> dict[str, HeldOut]:
    """The tasks that all the runs have. Each model is named after its run too."""
    tasks = dict.fromkeys(task for run in runs.values() for task in run)
    shared = [task for task in tasks if all(task in run for run in runs.values())]
    if not shared:
        raise InputError(
            f"The runs have no task in common. Among them are: {', '.join(tasks)}. "
            "Imported predictions take their task's name from a column called task."
        )
    if others := [task for task in tasks if task not in shared]:
        warn(f"Left out, as not every run has them: {', '.join(others)}.")
    return {task: _joined(task, {name: run[task] for name, run in runs.items()}) for task in shared}


def _joined(task: str, parts: Mapping[str, HeldOut]) -> HeldOut:
    leader = max(parts, key=lambda name: parts[name].has_truth)
    first = parts[leader]
    classes = pd.Index(
        [label for part in [first, *parts.values()] for label in part.classes]
    ).unique()
    repeats = min(len(part.fold) for part in parts.values())
    if any(len(part.fold) > repeats for part in parts.values()):
        warn(f"Only the repeats that every run has are compared: the first {repeats}.")
    sources: dict[str, tuple[HeldOut, str]] = {}
    predicted, fold = [], first.fold[:repeats]
    for name, part in parts.items():
        numbers = np.append(classes.get_indexer(part.classes), UNKNOWN)
        if problem := _mismatch(part, first, numbers[part.truth]):
            raise InputError(f"{name} and {leader} cannot be paired on {task}: {problem}.")
        if not np.array_equal(part.fold[:repeats], fold):
            warn("The runs have different folds, so each repeat is measured as a whole.")
            fold = np.zeros_like(fold)
        predicted.append(
            numbers[:-1].astype(np.min_scalar_type(len(classes)))[part.predicted[:repeats]]
        )
        sources |= {f"{name}: {model}": (part, model) for model in part.algorithms}
    require_at_most(len(sources), MOST_MODELS, "models", "The set of runs")

    def scores(model: str, repeat: int) -> np.ndarray | None:
        part, its_name = sources[model]
        return part.scores(its_name, repeat) if part.classes == list(classes) else None

    labels = np.concatenate(predicted, axis=1)
    return HeldOut(
        list(sources), list(classes), labels, first.truth, fold, scores, first.ids, first.about
    )


def _mismatch(part: HeldOut, first: HeldOut, truth: np.ndarray) -> str:
    """Why the two do not list the same patterns in one order. Row numbers say nothing of that."""
    if len(truth) != len(first.truth):
        return f"they have {len(truth):,} and {len(first.truth):,} patterns"
    if part.has_truth and (truth != first.truth).any():
        return "their true classes differ, or are in another order"
    ids, others = part.patterns.map(str), first.patterns.map(str)
    counts = [pd.RangeIndex(start, start + len(truth)) for start in (0, 1)]
    is_numbered = any(own.patterns.equals(count) for own in (part, first) for count in counts)
    if len(differ := np.flatnonzero(np.asarray(ids) != np.asarray(others))) and not is_numbered:
        return f"where one has the id {ids[differ[0]]}, the other has {others[differ[0]]}"
    return ""
