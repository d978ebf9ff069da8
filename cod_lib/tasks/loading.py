"""From what the user gave to tasks: names, files, tables, or scikit-learn's `X` and `y`."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from cod_lib.core import InputError, Numbers, require_same_order, resolve_name
from cod_lib.reading.column_types import FREE_TEXT
from cod_lib.reading.formats import as_table, file_stem, is_parquet_folder, to_pandas
from cod_lib.reading.limits import MOST_INPUTS
from cod_lib.reading.parameters import as_list, as_names
from cod_lib.settings import ReadingTasks, Settings, takes
from cod_lib.tasks import openml_source
from cod_lib.tasks.bundle import BUNDLED, PAPER_TASKS, REGRESSION_TASKS, TASK_GROUPS, load_bundled
from cod_lib.tasks.from_table import named_columns, target_column, task_from_table
from cod_lib.tasks.task import Task, take_rows
from cod_lib.tasks.user_split import TEST_SET, with_test_set

# Names, files, DataFrames or loaded tasks: one, or a list.
Tasks: TypeAlias = str | Path | pd.DataFrame | Task | Sequence[str | Path | pd.DataFrame | Task]
_MOST_DENSE_CELLS = 5_000_000


@takes(ReadingTasks)
def load_task(
    name_or_path: str | Path | pd.DataFrame | tuple, target: str | None = None, **options: Any
) -> Task:
    """Load one dataset.

    Parameters
    ----------
    name_or_path : str, Path, DataFrame or tuple
        A file, a table, `(X, y)`, the name of a bundled dataset, or "openml:ID".
    target : str, optional
        The column to predict. By default the last.
    **options

    Returns
    -------
    Task
        With the inputs as `X` and the target as `y`.

    Examples
    --------
    >>> from cod_lib import load_task
    >>> load_task("iris")
    Task('iris', 150 cases, 4 inputs)
    """
    given, options = with_arrays(name_or_path, {"target": target, **options})
    return _load(given, Settings().updated(options, ReadingTasks))


@takes(ReadingTasks)
def load_tasks(names: Tasks = "paper", target: str | None = None, **options: Any) -> list[Task]:
    """Load several datasets, each once.

    Parameters
    ----------
    names : str, Path, DataFrame, Task, or a list of these
        Whatever `load_task` takes. Also "paper" for the paper's thirty (with `regression`, our
        twelve), "replication" for thirty more, and "openml-suite:ID" for a suite.
    target : str, optional
        The column to predict. By default the last.
    **options

    Returns
    -------
    list of Task
        In the order given.

    Examples
    --------
    >>> from cod_lib.tasks import load_tasks
    >>> load_tasks(["iris", "wine"])
    [Task('iris', 150 cases, 4 inputs), Task('wine', 178 cases, 13 inputs)]
    """
    settings = Settings().updated({"target": target, **options}, ReadingTasks)
    given: Any = [names] if isinstance(names, pd.DataFrame | Task) else names
    listed = given if isinstance(given, list | tuple) else as_names(given)
    wanted = [task for name in listed for task in _expand(name, settings.regression)]
    if settings.test is not None and len(wanted) > 1:
        raise InputError("`test` is the test set of one task, so name only one.")
    if not wanted:
        raise InputError("Name at least one task, such as: iris")
    # Among files, the bundled tasks are not meant by options that name columns.
    bare = Settings(source=settings.source, deadline=settings.deadline)
    has_files, tasks = not all(map(_is_bundled_name, wanted)), dict[str, Task]()
    for name in wanted:
        own = bare if has_files and _is_bundled_name(name) else settings
        is_suite = isinstance(name, str) and name.startswith("openml-suite:")
        is_many = is_suite and settings.test is None  # with a test set, `_load` refuses it
        for task in openml_source.load_suite(name, own) if is_many else [_load(name, own)]:
            _require_kind(task, settings.regression)
            earlier = tasks.setdefault(task.name, task)
            if earlier is not task and earlier.checksum() != task.checksum():
                raise InputError(f"Two different tasks are called {task.name!r}. Rename one.")
    return list(tasks.values())


def _load(given: Any, settings: Settings) -> Task:
    is_on_server = isinstance(given, str) and is_on_openml(given)
    if not (isinstance(given, Task) or is_on_server or _is_bundled_name(given)):
        return _from_users_table(given, settings)
    if settings.test is not None:
        raise InputError(f"`test` goes with a table of your own, not with {given}.")
    if is_on_server and given.startswith("openml-suite:"):
        raise InputError(f"{given} is many tasks. Load it with cod_lib.tasks.load_tasks.")
    if is_on_server:
        return openml_source.load_dataset(given, settings)
    task = given if isinstance(given, Task) else _load_by_name(given, settings)
    other_columns = named_columns(replace(settings, target=None))
    is_altered = other_columns or settings.map or settings.where
    if is_altered or settings.target not in (None, "class", task.y.name):
        raise InputError(
            f"Task {task.name} is loaded already. Give its options to load_task."
            if task is given
            else f"Task {task.name} has its own class and inputs. Column options are for files."
        )
    if settings.regression:
        _require_kind(task, regression=True)
    return task


def _load_by_name(typed: str, settings: Settings) -> Task:
    name = resolve_name(typed.strip(), [*BUNDLED, *TASK_GROUPS], "task")
    if name in TASK_GROUPS:
        raise InputError(f"{name!r} is many tasks. Write it in lower case, and use load_tasks.")
    if settings.source == "openml" and name in PAPER_TASKS:
        return openml_source.load_paper_task(name, settings.deadline)
    return load_bundled(name)


def _from_users_table(given: Any, settings: Settings) -> Task:
    named, is_frame = named_columns(settings), isinstance(given, pd.DataFrame)
    table, source = as_table(given, named), given if is_frame else None
    name, origin = ("data", "a DataFrame") if is_frame else (file_stem(given), f"file {table.name}")
    if (test := settings.test) is not None:
        target = target_column(table, settings)
        tested = as_table(test, [name for name in named if name not in settings.drop])
        ids = [
            own.index if isinstance(own, pd.DataFrame) else pd.RangeIndex(len(read.frame))
            for own, read in [(given, table), (test, tested)]
        ]
        source = pd.DataFrame(index=ids[0].append(ids[1]), columns=getattr(source, "columns", []))
        table = with_test_set(table, tested, list(map(table.column, settings.drop)))
        settings = replace(settings, target=target, split=TEST_SET, test=None)
        origin += f", tested on {tested.name}"
    task = task_from_table(name, table, settings, origin, source)
    return task if is_frame else replace(task, file=Path(given).expanduser().absolute())


def is_on_openml(name: str) -> bool:
    return name.startswith(("openml:", "openml-suite:"))


def _require_kind(task: Task, regression: bool) -> None:
    if (task.kind is Numbers) != regression:
        has, remedy = ("classes", "leave out") if regression else ("a continuous target", "pass")
        raise InputError(
            f"Task {task.name} has {has}, so {remedy} `regression=True`. "
            "One run cannot mix classes and numbers."
        )


def _expand(name: Any, regression: bool) -> list[Any]:
    if isinstance(name, pd.DataFrame | Task | Path):
        return [name]
    (name,) = as_names([name])
    if name == "paper" and regression:
        return REGRESSION_TASKS
    return TASK_GROUPS.get(name, [name])


def _is_bundled_name(name: Any) -> bool:
    """Whether it is meant as one, rightly spelt or not."""
    is_word = isinstance(name, str) and bool(re.fullmatch(r"[\w\s-]+", name))
    is_table = is_word and (Path(name).is_file() or is_parquet_folder(Path(name)))
    return is_word and (name.casefold() in PAPER_TASKS or not is_table)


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
    table = _as_table(X := to_pandas(data))
    reading = Settings().values(ReadingTasks).keys() - {"regression"}
    named = {name: value for name, value in options.items() if name in reading}
    if not isinstance(X, pd.DataFrame):  # whose columns are all inputs, as they have no names
        named["numeric"] = list(table.select_dtypes("number"))
    named["target"] = y if y is not None else str(table.columns[-1])
    for role, values in {"target": y, "groups": groups}.items():
        if is_values(values):
            named[role] = _added(table, role, to_pandas(values))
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
