"""From what the user typed to tasks."""

from collections.abc import Iterable
from pathlib import Path

from cod_lib.errors import InputError, resolve_name
from cod_lib.parameters import as_names
from cod_lib.tasks.arff_files import read_arff
from cod_lib.tasks.bundle import PAPER_TASKS, load_bundled
from cod_lib.tasks.openml_source import load_from_openml
from cod_lib.tasks.task import Task, make_task

SOURCES = ("bundled", "openml")
DEADLINE = 60


def load_task(
    name_or_path: str | Path,
    target: str | None = None,
    *,
    source: str = "bundled",
    deadline: float = DEADLINE,
) -> Task:
    """One of the paper's tasks by name, or an ARFF file.

    `target` is a file's class column, by default its last. `source` says where the paper's
    tasks come from, and `deadline` how many seconds a download from OpenML may take.
    """
    source = resolve_name(str(source), SOURCES, "source")
    if not isinstance(deadline, int | float) or not deadline > 0:
        raise InputError(f"deadline must be a number of seconds above 0, not {deadline!r}.")
    if _names_a_file(name_or_path):
        return _load_file(Path(name_or_path), target)
    name = resolve_name(str(name_or_path), PAPER_TASKS, "task")
    if target not in (None, "class"):
        raise InputError(f"Task {name} has its own class. A target is for files; leave it out.")
    return load_from_openml(name, deadline) if source == "openml" else load_bundled(name)


def load_tasks(
    names: str | Iterable[str | Path] = "paper",
    target: str | None = None,
    *,
    source: str = "bundled",
    deadline: float = DEADLINE,
) -> list[Task]:
    """The tasks of a run, each once. The word "paper" stands for the paper's thirty."""
    groups = [PAPER_TASKS if name == "paper" else [name] for name in as_names(names)]
    wanted = dict.fromkeys(name for group in groups for name in group)
    if not wanted:
        raise InputError("Name at least one task, such as: iris")
    has_files = any(map(_names_a_file, wanted))
    tasks: dict[str, Task] = {}
    for name in wanted:
        its_target = None if has_files and not _names_a_file(name) else target
        task = load_task(name, its_target, source=source, deadline=deadline)
        earlier = tasks.setdefault(task.name, task)
        if earlier is not task and earlier.checksum() != task.checksum():
            raise InputError(f"Two different tasks are called {task.name!r}. Rename {name}.")
    return list(tasks.values())


def _names_a_file(name: str | Path) -> bool:
    return isinstance(name, Path) or bool(Path(name).suffix) or Path(name).name != name


def _load_file(path: Path, target: str | None) -> Task:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give an ARFF file or a bundled task's name.")
    unzipped = Path(path.stem) if path.suffix.lower() == ".gz" else path
    if unzipped.suffix.lower() != ".arff":
        raise InputError(f"{path} is not ARFF. A task's file must end in .arff or .arff.gz.")
    table = read_arff(path)
    column = table.columns[-1] if target is None else str(target)
    return make_task(unzipped.stem, table, column, f"file {path.name}")
