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
        raise InputError(f"The runs have no task in common. Among them are: {', '.join(tasks)}.")
    if others := [task for task in tasks if task not in shared]:
        warn(f"Left out, as not every run has them: {', '.join(others)}.")
    return {task: _joined(task, {name: run[task] for name, run in runs.items()}) for task in shared}


def _joined(task: str, parts: Mapping[str, HeldOut]) -> HeldOut:
    first = next(iter(parts.values()))
    classes = pd.Index([label for part in parts.values() for label in part.classes]).unique()
    repeats = min(len(part.fold) for part in parts.values())
    if any(len(part.fold) > repeats for part in parts.values()):
        warn(f"Only the repeats that every run has are compared: the first {repeats}.")
    sources: dict[str, tuple[HeldOut, str]] = {}
    predicted, fold = [], first.fold[:repeats]
    for name, part in parts.items():
        numbers = np.append(classes.get_indexer(part.classes), UNKNOWN)
        is_alike = part.patterns.equals(first.patterns)
        if not (is_alike and np.array_equal(numbers[part.truth], first.truth)):
            raise InputError(
                f"{name} and {next(iter(parts))} have other patterns or true classes for {task}, "
                "or have them in another order, so their answers cannot be paired."
            )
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
