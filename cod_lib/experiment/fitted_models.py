"""Score models that are already fitted, as they are."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from cod_lib.core import HeldOut, InputError, Labels, join_names
from cod_lib.experiment.fitting.collectors import labels_and_scores
from cod_lib.experiment.models.naming import final_step
from cod_lib.reading.private import public
from cod_lib.tasks import Task


def is_fitted(model: BaseEstimator) -> bool:
    """A frozen model has had that choice made for it, and some models have nothing to learn."""
    with suppress(NotFittedError, TypeError, AttributeError):
        check_is_fitted(model)
        last = final_step(model)
        has_learned = hasattr(last, "__sklearn_is_fitted__") or "_" in (k[-1] for k in vars(last))
        return has_learned and not isinstance(last, FrozenEstimator)
    return False


def as_scored(task: Task, models: Mapping[str, BaseEstimator]) -> HeldOut:
    """All the rows are one test set."""
    given = task.original_table()
    X = task.X if given is None else given.X if given.as_held is None else given.as_held
    truth = np.asarray(task.y if given is None else given.y)
    said = {name: _answers(name, model, X, len(truth)) for name, model in models.items()}
    fold, about = np.zeros((1, len(truth)), np.int8), task.X if task.X.shape[1] else None
    groups = None if task.groups is None else task.groups.factorize()[0]
    facts: dict[str, Any] = {"ids": task.y.index, "about": about, "groups": groups}
    facts |= {"kind": task.kind, "target": str(task.y.name)}
    labels = [own for own, _ in said.values()]
    if task.kind is not Labels:
        if not np.isfinite(predicted := np.array([labels], float)).all():
            raise InputError("A model predicted a missing or infinite number.")
        return HeldOut(list(models), [], predicted, task.y.to_numpy(), fold, **facts)
    # A model may know classes that these rows lack.
    known = [np.asarray(getattr(models[name], "classes_", own)) for name, (own, _) in said.items()]
    every = (pd.Index(own, dtype=object) for own in [np.sort(pd.unique(truth)), *known, *labels])
    classes = pd.Index([], dtype=object).append(list(every)).unique()
    scores = {}
    for (name, (_, own)), its_classes in zip(said.items(), known, strict=True):
        if not (set(its_classes) <= set(truth) or set(truth) <= set(its_classes)):
            raise InputError(
                f"{name!r} knows the classes {join_names(map(str, pd.unique(its_classes)))}, and "
                f"the target has {join_names(map(str, pd.unique(truth)))}. Code them alike."
            )
        if own[0] is not None:
            scores[name] = np.full((len(truth), len(classes)), own[1])
            scores[name][:, classes.get_indexer(its_classes)] = own[0]
    codes = np.array([classes.get_indexer(pd.Index(own, dtype=object)) for own in [truth, *labels]])
    names = list(map(str, classes))
    return HeldOut(
        list(models), names, codes[None, 1:], codes[0], fold, lambda n, _: scores.get(n), **facts
    )


def _answers(name: str, model: BaseEstimator, X: Any, rows: int) -> tuple[np.ndarray, list]:
    if isinstance(X, pd.DataFrame) and set(used := getattr(model, "feature_names_in_", X)) <= {*X}:
        X = X[list(used)]
    try:
        labels, *scores = labels_and_scores(model, X)
        return np.reshape(labels, rows), scores
    except NotFittedError:
        raise InputError(f"{name!r} is not fitted. Fit it, or leave out `refit=False`.") from None
    except Exception as error:
        problem = public(f"{type(error).__name__}: {error}")
        raise InputError(f"{name!r} cannot predict these rows. {problem}") from None
