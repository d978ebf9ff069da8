"""The ways of giving a task to a model, beginning with that of `cross_val_score`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._inputs import encode
from cod_lib.models import preparing
from cod_lib.models.preparing import AS_IT_IS, NumberedClasses
from cod_lib.outputs import Labels
from cod_lib.tasks import Task


class Way(NamedTuple):
    estimator: Any
    X: Any
    y: Any
    words: str = AS_IT_IS  # what was done for the model
    is_last_resort: bool = False  # if so, its error says nothing of what is wrong


def ways(estimator: Any, task: Task) -> Iterator[Way]:
    """To be tried in turn, as estimators do not reliably say what they accept."""
    if task.kind is Labels:
        return _ways(estimator, task, task.y.astype("category"))
    every = _ways(estimator, task, task.y)
    return (way for way in every if not isinstance(way.estimator, NumberedClasses))


def _ways(estimator: Any, task: Task, y: pd.Series) -> Iterator[Way]:
    if is_ours(estimator):  # these accept inputs that were encoded once for all the folds
        yield Way(estimator, encode(task.X), y.array)
        return
    given = None if preparing.is_prepared(estimator) else task.as_given()
    whole, typed = (task.X, []) if given is None else (given.X, given.typed)
    whole, classes = _as_selected(estimator, whole, typed), given.y if given else np.asarray(y)
    is_input = whole.columns.map(str).isin(task.X.columns.map(str))
    inputs = Way(estimator, whole.loc[:, is_input], classes)
    extra = ", ".join(map(str, whole.columns[~is_input]))
    everything = Way(estimator, whole, classes, f"also offered {extra}") if extra else inputs
    if picks := picks_columns(estimator):
        yield from _and_numbered(everything)
        if extra:
            yield from _and_numbered(inputs._replace(is_last_resort=True))
        if _selectors(estimator):  # under other dtypes, it would lose columns and not complain
            return
    elif given and (preparing.has_encoder(estimator) or not _has_nominal_numbers(whole, typed)):
        yield from _and_numbered(inputs)
    suited, words = preparing.suited_to(estimator, task.X, y)
    if words == AS_IT_IS and _categorical(inputs.X) != _categorical(task.X):
        words = "nominal inputs as categories"
    yield from _and_numbered(Way(suited, task.X, np.asarray(y), words, is_last_resort=picks))
    if extra and not picks:  # perhaps it reads a column by name
        yield everything._replace(is_last_resort=True)


def is_ours(estimator: Any) -> bool:
    """A user's subclass is not: it may expect the DataFrame."""
    in_learners = type(estimator).__module__.startswith("cod_lib.learners.")
    return in_learners and isinstance(estimator, TabularClassifier)


def picks_columns(estimator: Any) -> bool:
    pickers = [part for part in preparing.parts(estimator) if isinstance(part, ColumnTransformer)]
    return not all(map(preparing.is_our_encoder, pickers))


def _and_numbered(way: Way) -> Iterator[Way]:
    yield way
    # XGBoost takes only 0, 1, 2, and so not a training fold that lacks a rare class.
    if preparing.is_foreign(way.estimator) and not isinstance(way.estimator, NumberedClasses):
        words = f"{way.words}; classes numbered"
        yield way._replace(
            estimator=NumberedClasses(way.estimator), words=words, is_last_resort=True
        )


def _categorical(X: pd.DataFrame) -> list[Any]:
    return list(map(str, X.select_dtypes("category")))


def _has_nominal_numbers(X: pd.DataFrame, typed: list[str]) -> bool:
    """Such as ward numbers under --nominal, which scikit-learn would take for quantities."""
    nominal = [
        X[name].cat.categories for name in X.select_dtypes("category") if str(name) not in typed
    ]
    return any(pd.to_numeric(values, errors="coerce").notna().all() for values in nominal)


def _selectors(estimator: Any) -> list[make_column_selector]:
    return [part for part in preparing.parts(estimator) if isinstance(part, make_column_selector)]


def _as_selected(estimator: Any, X: pd.DataFrame, typed: list[str]) -> pd.DataFrame:
    """A file does not say whether text is `str` or `category`: it is what the model selects."""
    if not (selectors := _selectors(estimator)):
        return X
    ours = [n for n, dtype in X.dtypes.items() if dtype.kind == "O" and str(n) not in typed]

    def selected(table: pd.DataFrame) -> set[Any]:
        return {name for select in selectors for name in select(table)}

    for dtype in ("category", object):
        if missed := list(set(ours) - selected(X)):
            X = X.astype(dict.fromkeys(selected(X[missed].astype(dtype)), dtype))
    return X
