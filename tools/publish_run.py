"""Renew the labels, accuracies and distances that ship in the package, from a full run.

Usage: python -m tools.publish_run results/extended
"""

import io
import sys

import numpy as np

from cod_lib.algorithms import CATALOGUE, PAPER
from cod_lib.core.averages import error_rates, overall_cod
from cod_lib.core.errors import InputError
from cod_lib.experiment.run import Run
from cod_lib.paper.published import LABELS
from cod_lib.storage.files import to_csv, write_atomically
from cod_lib.toolkit.what_next.suggestions import ACCURACIES, DISTANCES


def publish(run: Run) -> None:
    made = run.provenance
    is_whole = made.models == made.catalogued and len(made.models) >= len(CATALOGUE)
    if not (made.has_papers_tasks and is_whole):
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
