"""The forms in which a task is offered to a model, to be tried in turn until one works.

Estimators do not reliably say what they accept. The first attempt is what `cross_val_score` would
pass them, and the later ones add preprocessing.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.utils import get_tags

from cod_lib.core import Labels
from cod_lib.experiment.models.preprocessing import (
    NO_PREPROCESSING,
    NumberedClasses,
    has_encoder,
    is_our_encoder,
    is_prepared,
    is_third_party,
    nested_parts,
    preprocessing_options,
)
from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._inputs import Encoded, encode
from cod_lib.reading.column_types import FREE_TEXT
from cod_lib.tasks.task import Task, take_rows

_PROBE_ROWS_PER_CLASS = 30


class InputAttempt(NamedTuple):
    estimator: BaseEstimator
    X: Any  # a table, `Encoded` inputs, or whatever the user holds them in
    y: Any  # anything with `take`
    description: str = NO_PREPROCESSING  # stored with the result, and shown in notebook 02
    needs_probe: bool = False  # if so, it is skipped unless it `passes_probe`
    is_fallback: bool = False  # if so, its error says little about what is wrong

    def rows(self, wanted: np.ndarray, train: np.ndarray) -> Any:
        """As `cross_val_score` takes them. Of a kernel matrix, only the training rows' columns."""
        if isinstance(self.X, pd.DataFrame | Encoded):
            return self.X.take(wanted)
        some, has_tags = take_rows(self.X, wanted), hasattr(self.estimator, "__sklearn_tags__")
        return some[:, train] if has_tags and get_tags(self.estimator).input_tags.pairwise else some


def input_attempts(estimator: BaseEstimator, task: Task) -> list[InputAttempt]:
    """Every form to try, the least altered first."""
    y = task.y.astype("category") if task.kind is Labels else task.y
    if is_ours(estimator):  # these accept inputs that were encoded once for all the folds
        return [InputAttempt(estimator, encode(task.X), y.array)]

    # The user's own table has their dtypes, and columns such as ids that we do not learn from.
    original = None if is_prepared(estimator) else task.original_table()
    table, typed = (original.X, original.typed) if original else (task.X, [])
    table, target = _as_selected(estimator, table, typed), original.y if original else np.asarray(y)
    is_input = table.columns.map(str).isin(task.X.columns.map(str))
    extra = ", ".join(map(str, table.columns[~is_input]))
    inputs = InputAttempt(estimator, table.loc[:, is_input], target)
    all_columns = InputAttempt(estimator, table, target, f"also offered {extra}")

    picks = picks_columns(estimator)
    if original and original.as_held is not None:
        unprocessed, extra = [InputAttempt(estimator, original.as_held, np.asarray(target))], ""
    elif not task.X.shape[1]:  # only texts, which a vectoriser takes as one column
        alone = [all_columns._replace(X=own) for _, own in table.filter(_texts(task)).items()]
        unprocessed = alone if len(alone) == 1 and not picks else [all_columns]
    elif picks:
        unprocessed = [all_columns, inputs._replace(is_fallback=True)] if extra else [inputs]
    elif original and (has_encoder(estimator) or not _has_nominal_numbers(table, typed)):
        unprocessed = [inputs]
    else:
        unprocessed = []
    # XGBoost takes only the classes 0, 1, 2, and so not a training fold that lacks a rare one.
    may_number = task.kind is Labels and is_third_party(estimator)
    attempts = []
    for attempt in unprocessed:
        attempts += [attempt, _with_numbered_classes(attempt)] if may_number else [attempt]
    # Under other dtypes, a selector would silently lose columns.
    if not task.X.shape[1] or (picks and _selectors(estimator)):
        return attempts

    preprocessed = [
        InputAttempt(model, task.X, np.asarray(y), description, needs_probe=True, is_fallback=picks)
        for model, description in preprocessing_options(estimator, task.X)
    ]
    if _categorical(inputs.X) != _categorical(task.X):
        preprocessed[0] = preprocessed[0]._replace(description="nominal inputs as categories")
    # The fullest is tried in any case, so that its error says what is wrong.
    fullest = preprocessed[-1]._replace(needs_probe=False)
    attempts += [*preprocessed[:-1], fullest]
    if may_number:
        attempts += map(_with_numbered_classes, [*preprocessed, fullest])
    if extra and not picks:  # perhaps it reads a column by name
        attempts.append(all_columns._replace(is_fallback=True))
    return attempts


def passes_probe(estimator: BaseEstimator, task: Task) -> bool:
    """Whether it fits a small sample that has every class, and every column's missing values."""
    strata = task.y if task.kind is Labels else np.arange(len(task.y)) % 10
    is_early = task.y.groupby(strata, observed=True).cumcount().to_numpy() < _PROBE_ROWS_PER_CLASS
    rows = np.union1d(np.flatnonzero(is_early), task.X.isna().to_numpy().argmax(axis=0))
    X = task.X.iloc[rows].copy()
    for name in X.select_dtypes("category"):  # scikit-learn would read "1" and "2" as quantities
        X[name] = X[name].cat.rename_categories(lambda value: f"is {value}")
    try:
        model = clone(estimator)
        model.fit(X, np.asarray(task.y.iloc[rows]))
        model.predict(X)
    except Exception:
        return False
    return True


def _with_numbered_classes(attempt: InputAttempt) -> InputAttempt:
    """Unless a probe has shown that numbering helps, its error is no better than the last."""
    return attempt._replace(
        estimator=NumberedClasses(attempt.estimator),
        description=f"{attempt.description}; classes numbered",
        is_fallback=attempt.is_fallback or not attempt.needs_probe,
    )


def is_ours(estimator: BaseEstimator) -> bool:
    """Whether it is one of our learners. A user's subclass is not, as it may expect a DataFrame."""
    in_learners = type(estimator).__module__.startswith("cod_lib.learners.")
    return in_learners and isinstance(estimator, TabularClassifier)


def picks_columns(estimator: BaseEstimator) -> bool:
    pickers = [part for part in nested_parts(estimator) if isinstance(part, ColumnTransformer)]
    return not all(map(is_our_encoder, pickers))


def _texts(task: Task) -> list[str]:
    return [name for name, kind in task.read_as.items() if kind == FREE_TEXT]


def _categorical(X: pd.DataFrame) -> list[Any]:
    return list(map(str, X.select_dtypes("category")))


def _has_nominal_numbers(X: pd.DataFrame, typed: list[str]) -> bool:
    """Such as ward numbers under `nominal`, which scikit-learn would take for quantities."""
    nominal = [
        X[name].cat.categories for name in X.select_dtypes("category") if str(name) not in typed
    ]
    return any(pd.to_numeric(values, errors="coerce").notna().all() for values in nominal)


def _selectors(estimator: BaseEstimator) -> list[make_column_selector]:
    return [part for part in nested_parts(estimator) if isinstance(part, make_column_selector)]


def _as_selected(estimator: BaseEstimator, X: pd.DataFrame, typed: list[str]) -> pd.DataFrame:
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
