"""From what the user typed to tasks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cod_lib.core.errors import InputError, resolve_name
from cod_lib.core.prediction_types import Numbers
from cod_lib.reading.file_names import file_stem
from cod_lib.reading.formats import as_table, is_parquet_folder
from cod_lib.reading.limits import require_seconds
from cod_lib.reading.parameters import as_list, as_names, as_switch
from cod_lib.tasks import openml_source
from cod_lib.tasks.bundle import BUNDLED, PAPER_TASKS, REGRESSION_TASKS, TASK_GROUPS, load_bundled
from cod_lib.tasks.from_table import Columns, task_from_table
from cod_lib.tasks.task import Task
from cod_lib.tasks.user_split import TEST_SET, with_test_set

SOURCES = ("bundled", "openml")
DEADLINE = 60
# Names, files, DataFrames or loaded tasks: one, or a list.
Tasks: TypeAlias = str | Path | pd.DataFrame | Task | Sequence[str | Path | pd.DataFrame | Task]


def load_task(
    name_or_path: str | Path | pd.DataFrame,
    target: str | None = None,
    *,
    groups: str | None = None,
    drop: str | Iterable[str] = (),
    nominal: str | Iterable[str] = (),
    numeric: str | Iterable[str] = (),
    source: str = "bundled",
    deadline: float = DEADLINE,
    date: str | None = None,
    split: str | None = None,
    test: str | Path | pd.DataFrame | None = None,
    regression: bool = False,
    date_format: str | None = None,
) -> Task:
    """Load one dataset.

    Parameters
    ----------
    name_or_path : str, Path or DataFrame
        A file, a table, the name of a bundled dataset, or "openml:ID".
    target : str, optional
        The column to predict. By default the last.
    groups : str, optional
        A column whose rows must stay together in one fold, such as a patient's id.
    drop : str or list of str
        Columns not to learn from.
    nominal : str or list of str
        Columns to read as categories, whatever they look like.
    numeric : str or list of str
        Columns to read as numbers. Any other text in them counts as missing.
    source : {"bundled", "openml"}
        Where the paper's datasets come from.
    deadline : float
        The seconds that one download from OpenML may take.
    date : str, optional
        A column of times, to train on the past and test on what follows.
    split : str, optional
        A column of your own folds, or of "train" and "test".
    test : str, Path or DataFrame, optional
        A table to test on, after training on the whole dataset.
    regression : bool
        Whether the target is a number.
    date_format : str, optional
        How the `date` column is written, as for `strftime`, such as "%d/%m/%y".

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
    source = resolve_name(str(source), SOURCES, "source")
    require_seconds("deadline", deadline)
    # papermill turns the name of a column called 0 into a number.
    target, groups, date, split = (
        None if name is None else str(name) for name in (target, groups, date, split)
    )
    if sum(way is not None for way in (date, split, test)) > 1:
        raise InputError("Choose one way to split: `date`, `test` or `split`.")
    if date_format is not None and date is None:
        raise InputError("`date_format` says how the dates are written. Name their column: `date`.")
    lists = as_list(drop), as_list(nominal), as_list(numeric)
    regression = as_switch("regression", regression)
    columns = Columns(target, groups, *lists, date, split, regression, date_format)
    is_frame, typed = isinstance(name_or_path, pd.DataFrame), str(name_or_path)
    if is_frame or not (is_on_openml(typed) or _is_bundled_name(name_or_path)):
        return _from_users_table(name_or_path, test, columns)
    if test is not None:
        raise InputError(f"`test` goes with a table of your own, not with {typed}.")
    if typed.startswith("openml:"):
        return openml_source.load_dataset(typed, columns, deadline)
    if typed.startswith("openml-suite:"):
        raise InputError(f"{typed} is many tasks. Load it with cod_lib.tasks.load_tasks.")
    name = resolve_name(typed.strip(), [*BUNDLED, *TASK_GROUPS], "task")
    if name in TASK_GROUPS:
        raise InputError(f"{name!r} is many tasks. Write it in lower case, and use load_tasks.")
    if source == "bundled" or name not in PAPER_TASKS:
        task = load_bundled(name)
    else:
        task = openml_source.load_paper_task(name, deadline)
    if target not in (None, "class", task.y.name) or any([groups, date, split, *lists]):
        raise InputError(f"Task {name} has its own class and inputs. Column options are for files.")
    if regression:
        _require_kind(task, regression)
    return task


def _from_users_table(given: Any, test: Any, columns: Columns) -> Task:
    table, is_frame = as_table(given, columns.named), isinstance(given, pd.DataFrame)
    name, origin = ("data", "a DataFrame") if is_frame else (file_stem(given), f"file {table.name}")
    source = given if is_frame else None
    if test is not None:
        target = columns.target or table.frame.columns[-1]
        tested = as_table(test, [name for name in columns.named if name not in columns.drop])
        ids = [
            own.index if isinstance(own, pd.DataFrame) else pd.RangeIndex(len(read.frame))
            for own, read in [(given, table), (test, tested)]
        ]
        source = pd.DataFrame(index=ids[0].append(ids[1]), columns=getattr(source, "columns", []))
        table = with_test_set(table, tested, list(map(table.column, columns.drop)))
        columns = replace(columns, target=target, split=TEST_SET)
        origin += f", tested on {tested.name}"
    task = task_from_table(name, table, columns, origin, source)
    return task if is_frame else replace(task, file=Path(given).expanduser().absolute())


def load_tasks(
    names: Tasks = "paper",
    target: str | None = None,
    *,
    source: str = "bundled",
    deadline: float = DEADLINE,
    regression: bool = False,
    groups: str | None = None,
    drop: str | Iterable[str] = (),
    nominal: str | Iterable[str] = (),
    numeric: str | Iterable[str] = (),
    date: str | None = None,
    split: str | None = None,
    test: str | Path | pd.DataFrame | None = None,
    date_format: str | None = None,
) -> list[Task]:
    """Load several datasets, each once.

    Parameters
    ----------
    names : str, Path, DataFrame, Task, or a list of these
        Whatever `load_task` takes. Also "paper" for the paper's thirty (with `regression`, our
        twelve), "replication" for thirty more, and "openml-suite:ID" for a suite.
    target : str, optional
        The column to predict. By default the last.
    source : {"bundled", "openml"}
        Where the paper's datasets come from.
    deadline : float
        The seconds that one download from OpenML may take.
    regression : bool
        Whether the target is a number.
    groups : str, optional
        A column whose rows must stay together in one fold, such as a patient's id.
    drop : str or list of str
        Columns not to learn from.
    nominal : str or list of str
        Columns to read as categories, whatever they look like.
    numeric : str or list of str
        Columns to read as numbers. Any other text in them counts as missing.
    date : str, optional
        A column of times, to train on the past and test on what follows.
    split : str, optional
        A column of your own folds, or of "train" and "test".
    test : str, Path or DataFrame, optional
        A table to test on, after training on the whole dataset.
    date_format : str, optional
        How the `date` column is written, as for `strftime`, such as "%d/%m/%y".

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
    columns: dict[str, Any] = {"groups": groups, "drop": drop, "nominal": nominal}
    columns |= {"numeric": numeric, "date": date, "split": split, "test": test}
    columns |= {"date_format": date_format}
    given: Any = [names] if isinstance(names, pd.DataFrame | Task) else names
    listed = given if isinstance(given, list | tuple) else as_names(given)
    regression = as_switch("regression", regression)
    wanted = [task for name in listed for task in _expand(name, regression)]
    if test is not None and len(wanted) > 1:
        raise InputError("`test` is the test set of one task, so name only one.")
    if not wanted:
        raise InputError("Name at least one task, such as: iris")
    only_bundled = all(map(_is_bundled_name, wanted))

    def load(task: Any) -> Task:
        if not isinstance(task, Task):
            # Among files, the paper's tasks are not meant by options that name columns.
            meant = only_bundled or not _is_bundled_name(task)
            options = {"target": target, **columns} if meant else {}
            return load_task(
                task, source=source, deadline=deadline, regression=regression, **options
            )
        if target not in (None, task.y.name) or any(map(as_list, columns.values())):
            raise InputError(f"Task {task.name} is loaded already. Give its options to load_task.")
        return task

    tasks: dict[str, Task] = {}
    for name in wanted:
        is_suite = isinstance(name, str) and name.startswith("openml-suite:")
        for task in openml_source.load_suite(name, deadline, load) if is_suite else [load(name)]:
            _require_kind(task, regression)
            earlier = tasks.setdefault(task.name, task)
            if earlier is not task and earlier.checksum() != task.checksum():
                raise InputError(f"Two different tasks are called {task.name!r}. Rename one.")
    return list(tasks.values())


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
    if name == "replication" and not _is_bundled_name(name):  # a released use: the user's own file
        return [name]
    return TASK_GROUPS.get(name, [name])


def _is_bundled_name(name: Any) -> bool:
    """Whether it is meant as one, rightly spelt or not."""
    is_word = isinstance(name, str) and bool(re.fullmatch(r"[\w\s-]+", name))
    is_table = is_word and (Path(name).is_file() or is_parquet_folder(Path(name)))
    return is_word and (name.casefold() in PAPER_TASKS or not is_table)
