"""The advice that ships in the package, on 29 tasks that had no part in its design.

python -m benchmarks.advice          from the stored accuracies: see data/README.md
python -m benchmarks.advice FOLDER   first renew those, from a file NAME.csv.gz for each task
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

from cod_lib import compare, load_task, paper
from cod_lib.algorithms import CATALOGUE, PAPER
from cod_lib.tasks.bundle import REPLICATION_TASKS
from cod_lib.toolkit import what_next
from cod_lib.toolkit.what_next.evaluation import Case
from cod_lib.toolkit.what_next.suggestions import shipped_results

UNSEEN = Path(__file__).parent / "data" / "unseen_accuracies.csv"
ATLAS_ERRORS = Path(__file__).parents[1] / "results" / "atlas" / "tables" / "error_rates.csv"
ALSO_IN_REPLICATION = ["auto", "spectf"]


def measure(folder: Path, out: str = "results/unseen", jobs: int = -1) -> pd.DataFrame:
    tasks = [
        replace(load_task(pd.read_csv(file), "target", nominal="target"), name=file.name[:-7])
        for file in sorted(folder.glob("*.csv.gz"))
    ]
    accuracies = 1 - compare(tasks, "all", repeats=1, jobs=jobs, out=out).error_rates
    baselines = [task.y.value_counts(normalize=True).max() for task in tasks]
    return accuracies.assign(baseline=baselines).round(5)


def cases_of(accuracies: pd.DataFrame, past: what_next.PastResults) -> list[Case]:
    return [(task, row.to_numpy(), past) for task, row in accuracies[past.names].iterrows()]


def report_ranges(title: str, cases: list[Case], baselines: dict[str, float] | None = None) -> None:
    """With an interval from resampling the tasks, as the forecasts for one task miss together."""
    # Ten times over, since `coverage` draws only ten pairs of tries for a task.
    held = [what_next.coverage([case] * 10, baselines) for case in cases]
    low, high = bootstrap([held], np.mean, rng=0).confidence_interval
    overall = np.mean(held)
    print(f"On {len(cases)} {title}, the 80% ranges held {overall:.1%} ({low:.0%} to {high:.0%}).")


def report(title: str, cases: list[Case], same_as: dict[str, str]) -> None:
    summary = what_next.summarise_regrets(
        what_next.regrets(cases, 3, what_next.STRATEGIES), same_as
    )
    print(f"\n{title}, with {len(cases[0][1])} algorithms, in percent")
    print((100 * summary).round(2).to_string())


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1])).to_csv(UNSEEN)
    unseen, known = pd.read_csv(UNSEEN, index_col=0), shipped_results()
    twins = paper.duplicates(known.accuracies.index)
    replication = 1 - pd.read_csv(ATLAS_ERRORS, index_col=0).loc[REPLICATION_TASKS]
    for names in (list(CATALOGUE), list(PAPER)):
        past = replace(known, accuracies=known.accuracies[names], cod=known.cod.loc[names, names])
        report(f"{len(unseen)} unseen tasks", cases_of(unseen, past), {})
        report_ranges("replication tasks", cases_of(replication, past))
        apart = cases_of(unseen.drop(ALSO_IN_REPLICATION), past)
        report_ranges("unseen tasks", apart)
        report_ranges("unseen tasks, told their baselines", apart, unseen["baseline"].to_dict())
        # Only the mean COD ships, so here the hidden task is a thirtieth of the distances.
        by_task = dict.fromkeys(past.accuracies.index, past.cod)
        report(
            "The paper's tasks",
            list(what_next.leave_one_task_out(past.accuracies, by_task, twins)),
            twins,
        )
