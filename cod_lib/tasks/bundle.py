"""The tasks in the package: the paper's thirty, thirty to replicate it, and twelve regressions."""

import gzip
from pathlib import Path

import pandas as pd

from cod_lib.core import Numbers
from cod_lib.reading.arff_files import parse_arff
from cod_lib.tasks.task import Task

BUNDLE = Path(__file__).parent / "data"
PAPER_TASKS = sorted(path.name.split(".")[0] for path in BUNDLE.glob("*.arff.gz"))
REGRESSION_TASKS = sorted(path.name.split(".")[0] for path in BUNDLE.glob("regression/*.csv.gz"))
REPLICATION_TASKS = sorted(path.name.split(".")[0] for path in BUNDLE.glob("replication/*.gz"))
BUNDLED = [*PAPER_TASKS, *REPLICATION_TASKS, *REGRESSION_TASKS]
TASK_GROUPS = {"paper": PAPER_TASKS, "replication": REPLICATION_TASKS}


def openml_ids() -> pd.Series:
    """Return the ids under which OpenML has the paper's tasks.

    Returns
    -------
    Series of int
        By the task's name. Five tasks are absent, as OpenML lacks the paper's form of them.

    Examples
    --------
    >>> from cod_lib.tasks import openml_ids
    >>> print(openml_ids()["iris"])
    61
    """
    return pd.read_csv(BUNDLE / "openml_ids.csv", index_col=0)["openml_id"]


def load_bundled(name: str, origin: str = "bundled") -> Task:
    if name in REGRESSION_TASKS:
        table = pd.read_csv(BUNDLE / "regression" / f"{name}.csv.gz", na_values="?")
        table = table.apply(lambda own: own.astype("category" if own.dtype.kind == "O" else float))
        return Task(name, table.iloc[:, :-1], table.iloc[:, -1], origin, kind=Numbers)
    folder = BUNDLE / "replication" if name in REPLICATION_TASKS else BUNDLE
    text = gzip.decompress((folder / f"{name}.arff.gz").read_bytes()).decode()
    table = parse_arff(text, name).frame.reset_index(drop=True)
    return Task(name, table.drop(columns="class"), table["class"], origin)
