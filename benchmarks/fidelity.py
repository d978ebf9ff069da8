"""Compare our versions of Weka's nine with Weka's recorded predictions. Needs no Java.

python -m benchmarks.fidelity [MARKER ...] [--by-task]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from cod_lib import load_task, make_algorithm
from cod_lib.tasks import PAPER_TASKS

DATA = Path(__file__).parents[1] / "tests" / "data"
INCOMPLETE_TASKS = ["colic", "labor", "vote"]

# Points of disagreement allowed. For a seeded learner they are on top of Weka's own
# disagreement with itself under another seed.
LIMITS = {
    "wJ48": 0.3,
    "w1NN": 0.6,
    "w5NN": 0.6,
    "wSMO": 0.5,
    "wSMOr": 4.0,
    "wLgstc": 3.5,
    "wKStar": 2.0,
    "wRBF": 2.0,
    "wJRip": 1.5,
}
SEEDED = ("wRBF", "wJRip")
ERROR_LIMIT = 1.0
SMALL_TASK_ALLOWANCE = 2.0


def compare(name: str, marker: str) -> dict | None:
    """Percentages for one task on Weka's folds, or None where Weka left no predictions."""
    weka = pd.read_csv(DATA / "weka" / f"{name}.csv.gz", dtype=str, keep_default_na=False)
    # A seeded learner is judged against Weka's own spread, so it needs both of Weka's runs.
    if marker not in weka or (marker in SEEDED and f"{marker}_seed2" not in weka):
        return None
    task = load_task(DATA / "tasks" / f"{name}.arff.gz" if name in INCOMPLETE_TASKS else name)
    ours = np.empty(len(weka), dtype=object)
    for fold in weka["fold"].unique():
        test = (weka["fold"] == fold).to_numpy()
        hypothesis = make_algorithm(marker).fit(task.X[~test], task.y[~test])
        ours[test] = hypothesis.predict(task.X[test])
    reseeded = weka.get(f"{marker}_seed2")
    return {
        "task": name,
        "algorithm": marker,
        "differs": 100 * np.mean(ours != weka[marker]),
        "weka_reseeded": np.nan if reseeded is None else 100 * np.mean(reseeded != weka[marker]),
        "error": 100 * np.mean(ours != weka["class"]),
        "weka_error": 100 * np.mean(weka[marker] != weka["class"]),
    }


def summarise(by_task: pd.DataFrame, allowance: float = 0.0) -> pd.DataFrame:
    """Means over the tasks, beside the limits."""
    groups = by_task.drop(columns="task").groupby("algorithm", sort=False)
    table = groups.mean()
    table.insert(0, "tasks", groups.size())
    limit = table.index.map(LIMITS) + table["weka_reseeded"].fillna(0) + allowance
    table.insert(2, "limit", limit)
    similar_error = (table["error"] - table["weka_error"]).abs() <= ERROR_LIMIT + allowance
    return table.assign(met=(table["differs"] <= limit) & similar_error)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("markers", nargs="*", default=list(LIMITS))
    parser.add_argument("--by-task", action="store_true", help="also print every task")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    all_met = True
    for title, names, allowance in [
        ("The paper's tasks", PAPER_TASKS, 0.0),
        ("Tasks with missing values", INCOMPLETE_TASKS, SMALL_TASK_ALLOWANCE),
    ]:
        with parallel_config("loky", inner_max_num_threads=1):
            rows = Parallel(arguments.jobs)(
                delayed(compare)(name, marker) for marker in arguments.markers for name in names
            )
        by_task = pd.DataFrame(filter(None, rows))
        if arguments.by_task:
            print(by_task.round(2).to_string(index=False), end="\n\n")
        table = summarise(by_task, allowance)
        print(f"{title}, in percent:\n\n{table.round(2).to_string(na_rep='')}\n")
        all_met &= bool(table["met"].all())
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
