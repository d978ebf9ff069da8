"""The labels of our published run's first repeat, which serve to place new algorithms.

`make extended` writes them anew.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.algorithms import PAPER
from cod_lib.core import HeldOut
from cod_lib.storage.provenance import Provenance
from cod_lib.tasks import load_task

LABELS = Path(__file__).parent / "data" / "published_labels.npz"


def published_labels(task: str) -> pd.DataFrame:
    """Load what the paper's 17 algorithms predicted in the first repeat of our published run.

    Parameters
    ----------
    task : str
        One of the paper's 30 datasets.

    Returns
    -------
    DataFrame
        A row per case, and a column of labels per algorithm.
    """
    with np.load(LABELS) as published:
        labels = published[f"{task}.labels"].T
    return pd.DataFrame(np.array(load_task(task).y.cat.categories)[labels], columns=list(PAPER))


def beside_published(held_out: Mapping[str, HeldOut], made: Provenance) -> dict[str, HeldOut]:
    """The paper's 17 and then a run's new models, on the first repeat of the paper's datasets.

    A run that has all 17 keeps its own predictions. Otherwise they come from our published run,
    wherever the folds are the same.
    """
    new = [name for name in made.models if name not in made.papers_algorithms]
    if not new or made.is_import:
        return {}
    names = [*PAPER, *(f"{name} (yours)" if name in PAPER else name for name in new)]
    tasks = {}
    with np.load(LABELS) as published:
        for name, task in held_out.items():
            same_data = published.get(f"{name}.checksum") == made.tasks[name]["checksum"]
            if same_data and len(made.papers_algorithms) == len(PAPER):
                tasks[name] = task.repeat(0).only([*PAPER, *new])
            elif same_data and np.array_equal(published[f"{name}.fold"], task.fold[0]):
                own = task.only(new).predicted[0]
                labels = np.vstack([published[f"{name}.labels"], own])[None]
                tasks[name] = HeldOut(names, task.classes, labels, task.truth, task.fold[:1])
    return tasks
