"""Which metric to judge the models by, when the user has not said."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut
from cod_lib.experiment.classes import Label, positive_classes
from cod_lib.measures.metrics import (
    KNOWN_METRICS,
    higher_is_better,
    require_suited_metric,
    resolve_metric,
)
from cod_lib.measures.scores import fold_values, standardised
from cod_lib.measures.uncertainty import lacks_usable_folds

_IMBALANCED = 0.75  # the share of a task above which its commonest class makes accuracy mislead


def choose_metric(tasks: Mapping[str, HeldOut], metric: str | None = None) -> tuple[str, str]:
    """The metric to rank by, and the reason if that is not the usual one."""
    first = next(iter(tasks.values()))
    if metric is not None or not first.classes:
        metric = resolve_metric(metric, first.kind)
        for name, task in tasks.items():
            require_suited_metric(metric, task.kind, task.truth, name)
        return metric, ""
    shares = {name: np.bincount(task.truth) / len(task.truth) for name, task in tasks.items()}
    name = max(shares, key=lambda name: shares[name].max())
    if (share := shares[name].max()) <= _IMBALANCED or share == 1:
        return "accuracy", ""
    commonest = tasks[name].classes[shares[name].argmax()]
    where = f" of {name}" * (len(tasks) > 1)
    reason = f"always saying “{commonest}” is right in {share:.1%} of the cases{where}"
    models = ((task, model) for task in tasks.values() for model in task.algorithms)
    if all(task.scores(model, 0) is not None for task, model in models):
        return "auc", reason
    return "balanced_accuracy", f"{reason}, and not every model has the scores that AUC needs"


def rare_class(task: HeldOut) -> int | None:
    """The number of the rarer of two true classes, if it is so rare that accuracy misleads."""
    if not (task.classes and task.has_truth):
        return None
    present, counts = np.unique(task.truth, return_counts=True)
    is_rare = len(present) == 2 and counts.max() > _IMBALANCED * counts.sum()
    return int(present[counts.argmin()]) if is_rare else None


def colour_by_quality(
    tasks: Mapping[str, HeldOut],
    metric: str | None = None,
    positive: Label | None = None,
    families: Collection[str] = (),
) -> dict[str, pd.Series | bool]:
    """Score the models, for a map to colour them by if they have no families.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    metric : str, optional
        The score that ranks the models, such as "auc". By default accuracy or RMSE, or with a rare
        class AUC or balanced accuracy.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    families : collection of str
        The models that have a family.

    Returns
    -------
    dict
        The keywords `quality` and `higher_is_better` for `plots.map_figure`. It is empty if all the
        models have a family, or the truth is unknown.

    Examples
    --------
    >>> from cod_lib import measures
    >>> from cod_lib.core import example_predictions
    >>> tasks = {"animals": example_predictions()}
    >>> measures.colour_by_quality(tasks)["quality"].round(2).to_dict()
    {'tree': 0.88, 'bayes': 0.5, 'knn': 0.62}
    """
    first = next(iter(tasks.values()))
    if not first.has_truth or set(first.algorithms) <= set(families):
        return {}
    metric, labels = choose_metric(tasks, metric)[0], positive_classes(tasks, positive)
    means = [
        pd.DataFrame(
            fold_values(own, label, [metric], own.truth).reshape(len(own.algorithms), -1).T
        ).mean()
        for task, label in zip(in_comparable_units(tasks, metric), labels.values(), strict=True)
        for own in [task.pooled() if lacks_usable_folds(task) else task]
    ]
    quality = pd.Series(np.mean(means, axis=0), first.algorithms, name=metric)
    require_values(quality, metric)
    return {"quality": quality, "higher_is_better": higher_is_better(metric)}


def in_comparable_units(tasks: Mapping[str, HeldOut], metric: str) -> list[HeldOut]:
    """Targets have different units, so across tasks an error is in the target's deviations."""
    is_mixed = len(tasks) > 1 and KNOWN_METRICS[metric].in_target_units
    return [standardised(task) if is_mixed else task for task in tasks.values()]


def require_values(means: pd.Series, metric: str) -> None:
    if means.isna().all():
        raise InputError(
            f"No model has a value of {metric}, which may need probabilities, or more than one "
            "class. Choose another `metric`, or for imports see `probabilities`."
        )
