"""One of each object that a released function returns, made through released names alone."""

import numpy as np
import pandas as pd
from cod_lib.catalogue import PAPER
from cod_lib.models import make_algorithms
from cod_lib.run import Run
from cod_lib.running import cross_validate

from cod_lib import advice, compare_predictions, load_task, measures, paper
from cod_lib.paper.plane import Plane


def returned_objects(folder):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(2, size=(40, 4)), columns=["a", "b", "c", "truth"])
    comparison, run, iris = compare_predictions(table), Run(folder), load_task("iris")
    tasks, task = comparison.held_out, comparison.held_out["predictions"]
    experiment = cross_validate([iris], make_algorithms("NB"), run.store, repeats=1, jobs=1)
    return {
        "Comparison": comparison,
        "Comparison.diff()": comparison.diff("a", "b"),
        "Comparison.blend()": comparison.blend(),
        "Comparison.blend().in_metric": comparison.blend().in_metric,
        "Experience": advice.Experience(comparison.error_rates, comparison.matrix),
        "Experiment": experiment,
        "Experiment.settings": experiment.settings,
        "HeldOut": task,
        "HeldOut.kind": task.kind,
        "Map": measures.classical_mds(comparison.matrix),
        "PAPER['NB']": PAPER["NB"],
        "Plane": Plane(),
        "Run": run,
        "Task": iris,
        "Unit": task.unit,
        "agreement()": paper.agreement(paper.beside_printed(paper.printed_cod())),
        "likeness()": measures.likeness(tasks),
        "rank_algorithms()": measures.rank_algorithms(pd.DataFrame(random.random((4, 3)))),
        "standing()": measures.standing(tasks),
        "triangle_bound()": measures.triangle_bound(comparison.matrix),
    }
