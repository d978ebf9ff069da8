"""Make a task of a user's table, and note how each column was read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core.errors import InputError, warn
from cod_lib.core.prediction_types import Labels, Numbers, PredictionType
from cod_lib.reading.column_types import NOMINAL, NOT_LEARNED_FROM, NUMERIC, column_type
from cod_lib.reading.limits import (
    MOST_CELLS,
    MOST_CLASSES,
    MOST_INPUTS,
    MOST_ROWS,
    require_at_most,
)
from cod_lib.reading.table import TEXT, Table
from cod_lib.settings import Settings
from cod_lib.tasks.dates import read_times
from cod_lib.tasks.original_table import OriginalTable
from cod_lib.tasks.task import Task
from cod_lib.tasks.user_split import read_folds

_DAYS = (32_874, 51_136)  # 1990 and 2040, as a spreadsheet stores them


def named_columns(settings: Settings) -> list[str]:
    single = filter(None, [settings.target, settings.groups, settings.date, settings.split])
    return [*single, *settings.drop, *settings.nominal, *settings.numeric]


def task_from_table(
    name: str, table: Table, settings: Settings, origin: str, source: pd.DataFrame | None = None
) -> Task:
    """The task's rows keep their index in `source`, or else their positions in the table."""
    require_at_most(len(table.frame), MOST_ROWS, "rows", table.name)
    require_at_most(table.frame.shape[1] - 1, MOST_INPUTS, "inputs", table.name)
    kinds = _given_kinds(table, settings)
    target = next(column for column, kind in kinds.items() if kind == "class")
    output: PredictionType = Numbers if settings.regression else Labels
    if settings.regression:
        y, kinds[target] = _quantities(table, target), "target"
    else:
        y = _classes(table, target, forced=target in map(table.column, settings.nominal))
    has_class = y.notna().to_numpy()
    table = replace(table, frame=table.frame.set_axis(table.places())[has_class])
    y = y[has_class].reset_index(drop=True)
    kinds = {column: kinds.get(column) or column_type(table, column) for column in table.frame}
    readers = {NUMERIC: _numeric, NOMINAL: _nominal}
    X = pd.DataFrame({c: readers[kind](table, c) for c, kind in kinds.items() if kind in readers})
    if X.empty:
        found = ", ".join(f"{column} ({kind})" for column, kind in kinds.items())
        raise InputError(f"{table.name} has no input to learn from: {found}. See `nominal`.")
    width = sum(len(getattr(dtype, "categories", [0])) for dtype in X.dtypes)
    require_at_most(len(X) * width, MOST_CELLS, "cells with nominal inputs one-hot", table.name)
    X.index = y.index = (pd.RangeIndex(len(has_class)) if source is None else source.index)[
        has_class
    ]
    groups = None
    if settings.groups:
        column = table.column(settings.groups)
        labels = table.labels(column, if_missing="is empty. Every row needs a group.")
        groups = pd.Series(labels, y.index, name=column)
    split = None
    if settings.date:
        column = table.column(settings.date)
        split = pd.Series(read_times(table, column, settings.date_format), y.index, name=column)
    elif settings.split:
        column = table.column(settings.split)
        split = pd.Series(read_folds(table, column), y.index, name=column)
    overruled = [table.column(column) for column in [*settings.nominal, *settings.numeric]]
    given = _original_table(table, kinds, overruled, X, y)
    if source is not None:  # whose names need not be text
        names = {str(name): name for name in source.columns}
        given = replace(given, X=given.X.rename(columns=names))
    task = Task(name, X, y, origin, groups, kinds, int((~has_class).sum()), given)
    return replace(task, kind=output, split=split, is_forward=bool(settings.date))


def _original_table(
    table: Table, kinds: dict[str, str], overruled: list[str], X: pd.DataFrame, y: pd.Series
) -> OriginalTable:
    offered = [
        name for name, kind in kinds.items() if kind in (*NOT_LEARNED_FROM, NUMERIC, NOMINAL)
    ]
    typed = [name for name in offered if table.typed and name not in overruled]
    columns = {}
    for name in offered:
        cells = table.frame[name]
        if name not in typed and isinstance(cells.dtype, pd.ArrowDtype) and name not in overruled:
            cells = _from_text(table, name, X.get(name))
        elif name not in typed:
            cells = X.get(name, cells)
        columns[name] = cells.set_axis(y.index)
    classes = pd.Series(np.asarray(y), y.index, name=y.name)
    if table.typed and y.dtype == "category":  # each class as the user first wrote it
        first = y.cat.codes.reset_index(drop=True).drop_duplicates().sort_values().index
        classes = table.frame[y.name].iloc[first[y.cat.codes]].set_axis(y.index)
    return OriginalTable.of(X, y, pd.DataFrame(columns, copy=False), classes, typed)


def _from_text(table: Table, column: str, ours: pd.Series | None) -> pd.Series:
    """With the dtype that `read_csv` would give a tidy copy of the file."""
    cells = table.frame[column].astype(TEXT).fillna("")
    if cells.str.fullmatch(r"-?[0-9]{1,18}").all():
        return cells.astype("int64[pyarrow]").astype(np.int64)
    if ours is not None and ours.dtype == float:
        return ours
    labels = pd.Series(np.asarray(table.labels(column)))
    return labels == "True" if labels.isin(["True", "False"]).all() else labels


def _given_kinds(table: Table, settings: Settings) -> dict[str, str]:
    last = table.frame.columns[-1]
    target = last if settings.target is None else table.column(settings.target, "target")
    kinds = {target: "class"}
    for kind, names in [
        ("groups", [settings.groups] if settings.groups else []),
        ("time", [settings.date] if settings.date else []),
        ("folds", [settings.split] if settings.split else []),
        ("dropped", settings.drop),
        (NOMINAL, settings.nominal),
        (NUMERIC, settings.numeric),
    ]:
        for column in map(table.column, names):
            earlier = kinds.setdefault(column, kind)
            allowed = [("class", NUMERIC if settings.regression else NOMINAL), ("groups", "folds")]
            if earlier != kind and (earlier, kind) not in allowed:
                raise InputError(f"Column {column!r} cannot be both {earlier} and {kind}.")
    return kinds


def _classes(table: Table, target: str, forced: bool) -> pd.Series:
    y = pd.Series(_nominal(table, target), name=target).cat.remove_unused_categories()
    cells, classes, rows = table.frame[target], len(y.cat.categories), y.count()
    if classes < 2:
        raise InputError(f"{table.name}: {target!r} has only one class, or none. See `target`.")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        forced = True
    elif cells.dtype.kind == "b":
        y = y.cat.rename_categories([False, True])
    elif y.cat.categories.str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        whole = y.cat.rename_categories(int)  # as pandas would, so that class_weight={1: 5} works
        y = whole.cat.reorder_categories(sorted(whole.cat.categories))
    numbers, is_word = table.numbers(target)
    is_numeric = not is_word.any()
    fractional = is_numeric and classes > 5 and np.nansum(np.abs(np.modf(numbers)[0])) > 0
    too_many = classes > (30 if is_numeric else max(30, rows / 5)) or classes > max(5, rows / 2)
    if not forced and (fractional or too_many):
        what = "a continuous quantity" if is_numeric else "an identifier or free text"
        predict = "To predict a number, pass `regression=True`. " * is_numeric
        raise InputError(
            f"{table.name}: the target {target!r} has {classes:,} values, and looks like {what}. "
            f"{predict}For classes, name them with `target`, or insist with `nominal`."
        )
    require_at_most(classes, MOST_CLASSES, "classes", table.name)
    if not forced and "NA" in y.cat.categories:
        warn(
            f"{table.place(target, y == 'NA')}: NA is read as a class. If it means missing, as in "
            f"R, leave those cells empty. If it is a class, add `nominal={[target]!r}`."
        )
    sizes = y.value_counts()
    alike = sizes[sizes.index.map(str).astype(str).str.casefold().duplicated(keep=False)]
    if len(alike):
        listed = ", ".join(f"{label} ({rows:,})" for label, rows in alike.head(6).items())
        warn(f"{table.name}: these differ only by case, yet count as separate classes: {listed}.")
    return y


def _quantities(table: Table, target: str) -> pd.Series:
    numbers, is_word = table.numbers(target)
    if is_word.any():
        remedy = "Correct it, choose another `target`, or for classes leave out `regression`."
        raise InputError(f"{table.not_a_number(target, is_word)}. {remedy}")
    if np.isinf(numbers).any():
        raise InputError(f"{table.place(target, np.isinf(numbers))} is infinite. Leave it empty.")
    table.refuse_total(target, numbers)
    if (y := pd.Series(numbers, name=target)).nunique() < 2:
        raise InputError(f"{table.name}: the target {target!r} is constant. See `target`.")
    return y


def _numeric(table: Table, column: str) -> np.ndarray:
    numbers, is_word = table.numbers(column)
    if np.isinf(numbers).any():
        raise InputError(f"{table.place(column, np.isinf(numbers))} is infinite. Leave it empty.")
    if is_word.any() and np.isnan(numbers).all():
        raise InputError(
            f"{table.name}: column {column!r} has no numbers, so it cannot be numeric."
        )
    if (
        not table.typed
        and _DAYS[0] < np.fmin.reduce(numbers)
        and np.fmax.reduce(numbers) < _DAYS[1]
    ):
        warn(
            f"{table.name}: if {column!r} holds dates, as a spreadsheet counts days, `drop` it "
            "or give it to `date`."
        )
    return numbers


def _nominal(table: Table, column: str) -> Any:
    cells = table.frame[column]
    return cells.array if isinstance(cells.dtype, pd.CategoricalDtype) else table.labels(column)
