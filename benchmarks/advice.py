"""The advice that ships in the package, on 29 tasks that had no part in its design.

python -m benchmarks.advice          from the stored accuracies: see data/README.md
python -m benchmarks.advice FOLDER   first renew those, from a file NAME.csv.gz for each task
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cod_lib import compare, load_task, paper
from cod_lib.experiment.catalogue import CATALOGUE, PAPER
from cod_lib.toolkit import what_next
from cod_lib.toolkit.what_next.evaluation import Case
from cod_lib.toolkit.what_next.suggestions import shipped_results

UNSEEN = Path(__file__).parent / "data" / "unseen_accuracies.csv"


def measure(folder: Path, out: str = "results/unseen", jobs: int = -1) -> pd.DataFrame:
    tasks = [
        replace(load_task(pd.read_csv(file), "target", nominal="target"), name=file.name[:-7])
        for file in sorted(folder.glob("*.csv.gz"))
    ]
    accuracies = 1 - compare(tasks, "all", repeats=1, jobs=jobs, out=out).error_rates
    baselines = [task.y.value_counts(normalize=True).max() for task in tasks]
    return accuracies.assign(baseline=baselines).round(5)


def report(title: str, cases: list[Case], same_as: dict[str, str]) -> None:
    summary = what_next.summarise_regrets(
        what_next.regrets(cases, 3, what_next.STRATEGIES), same_as
    )
    print(f"\n{title}, with {len(cases[0][1])} algorithms, in percent")
    print((100 * summary).round(2).to_string())
    print(f"The 80% ranges held {what_next.coverage(cases):.1%}.")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1])).to_csv(UNSEEN)
    unseen, known = pd.read_csv(UNSEEN, index_col=0), shipped_results()
    twins = paper.duplicates(known.accuracies.index)
    for names in (list(CATALOGUE), list(PAPER)):
        past = what_next.PastResults(known.accuracies[names], known.cod.loc[names, names])
        cases = [(task, row.to_numpy(), past) for task, row in unseen[names].iterrows()]
        report(f"{len(cases)} unseen tasks", cases, {})
        held = what_next.coverage(cases, unseen["baseline"].to_dict())
        print(f"Told each task's baseline, they held {held:.1%}.")
        # Only the mean COD ships, so here the hidden task is a thirtieth of the distances.
        by_task = dict.fromkeys(past.accuracies.index, past.cod)
        report(
            "The paper's tasks",
            list(what_next.leave_one_task_out(past.accuracies, by_task, twins)),
            twins,
        )
