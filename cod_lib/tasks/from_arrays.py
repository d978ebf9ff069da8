"""Make a task of data as scikit-learn's users hold it: `X` and `y`, and perhaps `groups`."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cod_lib.core.errors import InputError
from cod_lib.core.labels import require_same_order
from cod_lib.reading.column_types import FREE_TEXT
from cod_lib.reading.formats import as_table
from cod_lib.reading.limits import MOST_INPUTS
from cod_lib.reading.parameters import as_list
from cod_lib.settings import ReadingTasks, Settings
from cod_lib.tasks.from_table import task_from_table
from cod_lib.tasks.task import Task, take_rows

_MOST_DENSE_CELLS = 5_000_000


def is_values(given: Any) -> bool:
    """Whether it holds a value for each row, and is not the name of a column or a task."""
    is_names = isinstance(given, str | Path | Task) or given is None
    return not is_names and (sparse.issparse(given) or hasattr(given, "__len__"))


def with_arrays(data: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """If values were given in place of names: their task, and the options that are left."""
    y, groups = options.get("target"), options.get("groups")
    if isinstance(data, tuple) and len(data) == 2 and all(map(is_values, data)):
        is_two_tables = all(isinstance(own, pd.DataFrame) and own.shape[1] > 1 for own in data)
        data, y = (data, y) if is_two_tables else data
    if not (is_values(y) or is_values(groups)):
        if isinstance(data, np.ndarray) or sparse.issparse(data):
            raise InputError("Give the target too, as in compare((X, y), models).")
        return data, options
    if options.get("test") is not None or not (is_values(y) or isinstance(data, pd.DataFrame)):
        raise InputError("With a file or `test`, name the columns of the target and the groups.")
    X = data.to_pandas() if hasattr(data, "to_pandas") else data
    table, reading = _as_table(X), Settings().values(ReadingTasks).keys() - {"regression"}
    named = {name: value for name, value in options.items() if name in reading}
    if not isinstance(X, pd.DataFrame):  # whose columns are all inputs, as they have no names
        named["numeric"] = list(table.select_dtypes("number"))
    named["target"] = y if y is not None else str(table.columns[-1])
    for role, values in {"target": y, "groups": groups}.items():
        named[role] = _added(table, role, values) if is_values(values) else named.get(role)
    if is_values(y) and table[named["target"]].dtype.kind in "iu" and not options.get("regression"):
        named["nominal"] = [*as_list(named.get("nominal") or []), named["target"]]
    settings = Settings(regression=options.get("regression", False), **named)
    read = replace(as_table(table), declared=dict.fromkeys(table.filter(["(inputs)"]), FREE_TEXT))
    task = task_from_table("data", read, settings, "a DataFrame", table)
    if task.given and not isinstance(X, pd.DataFrame):
        X = X.tocsr() if sparse.issparse(X) else X
        X = take_rows(X, task.y.index.to_numpy()) if len(task.y) < len(table) else X
        task = replace(task, given=replace(task.given, as_held=X))
    return task, {name: value for name, value in options.items() if name not in reading}


def _as_table(X: Any) -> pd.DataFrame:
    """For our own learners and checks. Where there are no columns, a row is known by a digest."""
    if isinstance(X, pd.DataFrame):
        return X.copy(deep=False)
    if isinstance(X, str | Path | Task):
        raise InputError("With a file or a loaded task, `target` is the name of a column.")
    if sparse.issparse(X):
        if np.prod(X.shape, dtype=float) > _MOST_DENSE_CELLS or X.shape[1] > MOST_INPUTS:
            sums = X.tocsr() @ np.random.default_rng(0).random(X.shape[1])
            return pd.DataFrame({"(inputs)": list(map(repr, sums.tolist()))})
        X = X.toarray()
    first: Any = next(iter(X), None)
    if np.ndim(first) == 1 and len(first) <= MOST_INPUTS and len({*map(len, X)}) == 1:
        return pd.DataFrame(X).infer_objects().add_prefix("x")
    parts = (own.tobytes() if isinstance(own, np.ndarray) else repr(own).encode() for own in X)
    return pd.DataFrame({"(inputs)": [hashlib.sha256(own).hexdigest()[:24] for own in parts]})


def _added(table: pd.DataFrame, role: str, values: Any) -> str:
    """The name under which the values now are a column."""
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    if sparse.issparse(values) or np.shape(values) not in [(len(table),), (len(table), 1)]:
        raise InputError(
            f"The {role} must be one value for each of the {len(table):,} rows, but "
            f"{'has' if role == 'target' else 'have'} the shape {np.shape(values)}."
        )
    require_same_order(table, values)
    column = pd.DataFrame(values).iloc[:, 0]
    name = column.name if isinstance(column.name, str) else role
    if name in table and role == "target" and column.array.equals(table[name].array):
        return name  # or the target would be among the inputs
    table[name := f"({role})" if name in table else name] = column.set_axis(table.index)
    return name
