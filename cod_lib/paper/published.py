"""What the package keeps of the published run.

Its labels for one repeat serve only to place new algorithms, and its accuracies and distances
only `suggest`. `python -m cod_lib.paper.published results/extended` writes them all anew.
"""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.advice.suggesting import ACCURACIES, DISTANCES
from cod_lib.catalogue import CATALOGUE, PAPER
from cod_lib.errors import InputError
from cod_lib.held_out import HeldOut
from cod_lib.measures import error_rates, overall_cod
from cod_lib.run import Run
from cod_lib.storage.files import write_atomically
from cod_lib.storage.tables import to_csv
from cod_lib.tasks import load_task

LABELS = Path(__file__).parent / "data" / "published_labels.npz"


def published_labels(task: str) -> pd.DataFrame:
    """The labels of the published run's first repeat on one of the 30: a column per algorithm."""
    with np.load(LABELS) as published:
        labels = published[f"{task}.labels"].T
    return pd.DataFrame(np.array(load_task(task).y.cat.categories)[labels], columns=list(PAPER))


def beside_published(run: Run) -> dict[str, HeldOut]:
    """The published 17 with the run's other algorithms, on the first repeat.

    It covers the tasks whose data and folds are the published run's.
    """
    new = [name for name in run.analysed()[1] if name not in run.papers_algorithms]
    if not new or run.record["parameters"].get("command", "run") != "run":
        return {}
    shown = [f"{name} (yours)" if name in PAPER else name for name in new]
    checksums = {name: about["checksum"] for name, about in run.record["tasks"].items()}
    tasks = {}
    with np.load(LABELS) as published:
        for name, task in run.held_out(at_least=1).items():
            same_data = published.get(f"{name}.checksum") == checksums[name]
            if same_data and np.array_equal(published[f"{name}.fold"], task.fold[0]):
                own = task.predicted[0, [task.algorithms.index(marker) for marker in new]]
                labels = np.vstack([published[f"{name}.labels"], own])[None]
                tasks[name] = HeldOut(
                    [*PAPER, *shown], task.classes, labels, task.truth, task.fold[:1]
                )
    return tasks


def publish(run: Run) -> None:
    if (
        not run.has_papers_tasks
        or run.analysed()[1] != run.catalogued
        or len(run.catalogued) < len(CATALOGUE)
    ):
        raise InputError("This needs a run of the paper's tasks with --algorithms all.")
    tasks = run.held_out()
    write_atomically(ACCURACIES, to_csv((1 - error_rates(tasks)).round(5)))
    write_atomically(DISTANCES, to_csv(overall_cod(tasks).round(5)))
    arrays: dict = {}
    for name, task in tasks.items():
        arrays[f"{name}.checksum"] = run.record["tasks"][name]["checksum"]
        arrays[f"{name}.fold"] = task.fold[0].astype(np.int8)
        arrays[f"{name}.labels"] = task.predicted[0, [task.algorithms.index(m) for m in PAPER]]
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    write_atomically(LABELS, buffer.getvalue())


if __name__ == "__main__":
    publish(Run(sys.argv[1]))
