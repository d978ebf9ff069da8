"""From what the user typed to tasks."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.errors import InputError, require_positive, resolve_name
from cod_lib.parameters import as_list, as_names
from cod_lib.storage.files import file_stem
from cod_lib.storage.reading.formats import as_table
from cod_lib.tasks import openml_source
from cod_lib.tasks.bundle import PAPER_TASKS, load_bundled
from cod_lib.tasks.from_table import Columns, task_from_table
from cod_lib.tasks.task import Task

SOURCES = ("bundled", "openml")
DEADLINE = 60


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
) -> Task:
    """One of the paper's tasks by name, `openml:ID`, a file or a DataFrame.

    Parameters
    ----------
    target : the class column, by default the last
    groups : a column whose rows must stay together in one fold
    drop, nominal, numeric : columns to leave out, or to read as that kind whatever they look like
    source : where the paper's tasks come from, "bundled" or "openml"
    deadline : the seconds that a download from OpenML may take
    """
    source = resolve_name(str(source), SOURCES, "source")
    require_positive("deadline", deadline)
    # papermill turns the name of a column called 0 into a number.
    target, groups = (None if name is None else str(name) for name in (target, groups))
    columns = Columns(target, groups, as_list(drop), as_list(nominal), as_list(numeric))
    if isinstance(name_or_path, pd.DataFrame):
        table = as_table(name_or_path)
        return task_from_table("data", table, columns, "a DataFrame", name_or_path)
    if str(name_or_path).startswith("openml:"):
        return openml_source.load_dataset(str(name_or_path), columns, deadline)
    if str(name_or_path).startswith("openml-suite:"):
        raise InputError(f"{name_or_path} is many tasks. Load it with cod_lib.tasks.load_tasks.")
    if not _is_bundled_name(name_or_path):
        table = as_table(name_or_path)
        task = task_from_table(file_stem(name_or_path), table, columns, f"file {table.name}")
        return replace(task, file=Path(name_or_path).expanduser().absolute())
    name = resolve_name(str(name_or_path).strip(), PAPER_TASKS, "task")
    if (
        target not in (None, "class")
        or groups
        or columns.drop
        or columns.nominal
        or columns.numeric
    ):
        raise InputError(f"Task {name} has its own class and inputs. Column options are for files.")
    return (
        load_bundled(name) if source == "bundled" else openml_source.load_paper_task(name, deadline)
    )


def load_tasks(
    names: Any = "paper",
    target: str | None = None,
    *,
    source: str = "bundled",
    deadline: float = DEADLINE,
    **columns: Any,
) -> list[Task]:
    """Several tasks, each once. The options are those of `load_task`.

    "paper" stands for the paper's thirty, and `openml-suite:ID` for a suite's data sets.
    """
    if isinstance(names, pd.DataFrame | Task):
        names = [names]
    listed = names if isinstance(names, list | tuple) else as_names(names)
    wanted = [task for name in listed for task in _expand(name)]
    if not wanted:
        raise InputError("Name at least one task, such as: iris")
    only_bundled = all(map(_is_bundled_name, wanted))

    def load(task: Any) -> Task:
        if not isinstance(task, Task):
            # Among files, the paper's tasks are not meant by options that name columns.
            meant = only_bundled or not _is_bundled_name(task)
            options = {"target": target, **columns} if meant else {}
            return load_task(task, source=source, deadline=deadline, **options)
        if target not in (None, task.y.name) or any(map(as_list, columns.values())):
            raise InputError(f"Task {task.name} is loaded already. Give its options to load_task.")
        return task

    tasks: dict[str, Task] = {}
    for name in wanted:
        is_suite = isinstance(name, str) and name.startswith("openml-suite:")
        for task in openml_source.load_suite(name, deadline, load) if is_suite else [load(name)]:
            earlier = tasks.setdefault(task.name, task)
            if earlier is not task and earlier.checksum() != task.checksum():
                raise InputError(f"Two different tasks are called {task.name!r}. Rename one.")
    return list(tasks.values())


def is_on_openml(name: str) -> bool:
    return name.startswith(("openml:", "openml-suite:"))


def _expand(name: Any) -> list[Any]:
    if isinstance(name, pd.DataFrame | Task | Path):
        return [name]
    (name,) = as_names([name])
    return PAPER_TASKS if name == "paper" else [name]


def _is_bundled_name(name: Any) -> bool:
    """Whether it is meant as one, rightly spelt or not."""
    is_word = isinstance(name, str) and bool(re.fullmatch(r"[\w\s-]+", name))
    return is_word and (name.casefold() in PAPER_TASKS or not Path(name).is_file())
