"""Make a task of a user's table, and note how each column was read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import InputError, Labels, Numbers, warn
from cod_lib.reading.column_types import FREE_TEXT, NOMINAL, NOT_LEARNED_FROM, NUMERIC, column_type
from cod_lib.reading.limits import MOST_CELLS, MOST_CLASSES, require_at_most, require_table_size
from cod_lib.reading.numbers import COMMON_NA
from cod_lib.reading.parameters import split_renaming
from cod_lib.reading.table import TEXT, Table, loosely
from cod_lib.settings import Settings
from cod_lib.tasks.leaks import related_rows
from cod_lib.tasks.task import OriginalTable, Task
from cod_lib.tasks.user_split import read_folds, read_times

_DAYS = (32_874, 51_136)  # 1990 and 2040, as a spreadsheet stores them
_NAMES_OF_TARGETS = {"target", "label", "class", "outcome", "y"}


def named_columns(settings: Settings) -> list[str]:
    single = filter(None, [settings.target, settings.group_column, settings.date, settings.split])
    return [*single, *settings.drop, *settings.nominal, *settings.numeric]


def task_from_table(
    name: str, table: Table, settings: Settings, origin: str, source: pd.DataFrame | None = None
) -> Task:
    """The task's rows keep their index in `source`, or else their positions in the table."""
    require_table_size(len(table.frame), table.frame.shape[1], f"{table.name} has")
    ids = pd.RangeIndex(len(table.frame)) if source is None else source.index
    if settings.where:
        table, ids = table.only(rows := table.where(settings.where)), ids[rows]
    kinds = _given_kinds(table, settings)
    target = next(column for column, kind in kinds.items() if kind == "class")
    if settings.regression:
        y, kinds[target] = _quantities(table, target), "target"
    else:
        table = _with_renamed_classes(table, target, settings.map)
        y = _classes(table, target, forced=target in map(table.column, settings.nominal))
    has_class = y.notna().to_numpy()
    table = table.only(has_class)
    y = y[has_class].reset_index(drop=True)
    kinds = {column: kinds.get(column) or column_type(table, column) for column in table.frame}
    readers = {NUMERIC: _numeric, NOMINAL: _nominal}
    X = pd.DataFrame({c: readers[kind](table, c) for c, kind in kinds.items() if kind in readers})
    X = X.reindex(y.index)
    if X.empty and FREE_TEXT not in kinds.values():
        found = ", ".join(f"{column} ({kind})" for column, kind in kinds.items())
        raise InputError(f"{table.name} has no input to learn from: {found}. See `nominal`.")
    width = sum(len(getattr(dtype, "categories", [0])) for dtype in X.dtypes)
    require_at_most(len(X) * width, MOST_CELLS, "cells with nominal inputs one-hot", table.name)
    X.index = y.index = ids[has_class]

    def by_row(typed: str | None, read: Callable, *more: object) -> pd.Series | None:
        column = typed and table.column(typed)
        return pd.Series(read(table, column, *more), y.index, name=column) if column else None

    groups = by_row(settings.group_column, Table.labels, "is empty. Every row needs a group.")
    times = by_row(settings.date, read_times, settings.date_format)
    split = by_row(settings.split, read_folds) if times is None else times
    overruled = [table.column(column) for column in [*settings.nominal, *settings.numeric]]
    given = _original_table(table, kinds, overruled, X, y)
    if source is not None:  # whose names need not be text
        names = {str(name): name for name in source.columns}
        given = replace(given, X=given.X.rename(columns=names))
    task = Task(name, X, y, origin, groups, kinds, int((~has_class).sum()), given)
    if not settings.groups and split is None:
        task = replace(task, groups=related_rows(task, table))
    output = Numbers if settings.regression else Labels
    return replace(task, kind=output, split=split, is_forward=bool(settings.date))


def _original_table(
    table: Table, kinds: dict[str, str], overruled: list[str], X: pd.DataFrame, y: pd.Series
) -> OriginalTable:
    offered = [c for c, kind in kinds.items() if kind in (*NOT_LEARNED_FROM, NUMERIC, NOMINAL)]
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


def target_column(table: Table, settings: Settings) -> str:
    """The one that was named, or else the last, unless that is in doubt."""
    if settings.target is not None:
        return table.column(settings.target, "target")
    last, taken = table.frame.columns[-1], list(map(table.column, named_columns(settings)))
    likely = [c for c in table.frame if c.casefold() in _NAMES_OF_TARGETS and c not in taken]
    if last.casefold() not in _NAMES_OF_TARGETS and (likely or not table.is_ordered):
        doubt = f"{likely[0]!r} or the last, {last!r}" if likely else "as its columns have no order"
        raise InputError(f"Which column of {table.name} is the target, {doubt}? Say so: `target`.")
    return last


def _given_kinds(table: Table, settings: Settings) -> dict[str, str]:
    target = target_column(table, settings)
    kinds = {target: "class"}
    given = {"groups": settings.group_column, "time": settings.date, "folds": settings.split}
    lists = {"dropped": settings.drop, NOMINAL: settings.nominal, NUMERIC: settings.numeric}
    allowed = [("class", NUMERIC if settings.regression else NOMINAL), ("groups", "folds")]
    for kind, names in ({kind: [name] for kind, name in given.items() if name} | lists).items():
        for column in map(table.column, names):
            earlier = kinds.setdefault(column, kind)
            if earlier != kind and (earlier, kind) not in allowed:
                raise InputError(f"Column {column!r} cannot be both {earlier} and {kind}.")
    return kinds


def _with_renamed_classes(table: Table, target: str, rules: Sequence[str]) -> Table:
    if not rules:
        return table
    labels = pd.Series(np.asarray(table.as_typed(target)), table.frame.index, dtype=object)
    changes = dict(split_renaming(rule.removeprefix(f"{target}:")) for rule in rules)
    if unknown := [old for old in changes if old not in set(labels)]:
        raise InputError(f"`map` takes OLD=NEW, and {unknown[0]!r} is no class of {target!r}.")
    renamed = labels.map(lambda label: changes.get(label, label))
    return replace(table, frame=table.frame.assign(**{target: renamed.mask(renamed == "")}))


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
    if not forced:
        _refuse_doubtful_classes(table, y)
    return y


def _refuse_doubtful_classes(table: Table, y: pd.Series) -> None:
    insist = f"`nominal={[y.name]!r}`"
    if "NA" in y.cat.categories:
        place, is_like_a_gap = table.place(str(y.name), y == "NA"), (y == "NA").mean() < COMMON_NA
        ask = f"{place}: if NA means missing, as in R, pass `map=['NA=']`. If not, pass {insist}."
        if is_like_a_gap:
            raise InputError(ask)
        warn(f"NA is so common that it is read as a class. {ask}")
    usual: dict[str, str] = {}
    pairs = ((k, usual.setdefault(loosely(k), k)) for k in map(str, y.value_counts().index))
    if rules := [f"{label}={same}" for label, same in pairs if label != same]:
        raise InputError(
            f"{table.name}: some classes of {y.name!r} differ only in capitals or punctuation. If "
            f"they are the same, pass `map={rules[:20]!r}`. If they are not, pass {insist}."
        )


def _quantities(table: Table, target: str) -> pd.Series:
    numbers, is_word = table.finite(target)
    if is_word.any():
        remedy = "Correct it, choose another `target`, or for classes leave out `regression`."
        raise InputError(f"{table.not_a_number(target, is_word)}. {remedy}")
    table.refuse_total(target, numbers)
    if (y := pd.Series(numbers, name=target)).nunique() < 2:
        raise InputError(f"{table.name}: the target {target!r} is constant. See `target`.")
    return y


def _numeric(table: Table, column: str) -> np.ndarray:
    numbers, is_word = table.finite(column)
    if is_word.any() and np.isnan(numbers).all():
        raise InputError(f"{table.name}: {column!r} has no numbers, so it cannot be `numeric`.")
    least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if not table.typed and _DAYS[0] < least <= most < _DAYS[1]:
        warn(
            f"{table.name}: if {column!r} holds dates, as a spreadsheet counts days, `drop` it "
            "or give it to `date`."
        )
    return numbers


def _nominal(table: Table, column: str) -> Any:
    cells = table.frame[column]
    return cells.array if isinstance(cells.dtype, pd.CategoricalDtype) else table.labels(column)
