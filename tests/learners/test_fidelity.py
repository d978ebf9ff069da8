"""Weka's nine against Weka's recorded predictions. `make fidelity` covers all the tasks."""

import pandas as pd
import pytest

from benchmarks.fidelity import INCOMPLETE_TASKS, LIMITS, SMALL_TASK_ALLOWANCE, compare, summarise
from cod_lib.algorithms import PAPER

# The limits are for means over many tasks, so one or two would not do.
SELECTION = [
    *["breastw", "lymph", "promot"],  # nominal
    *["iris", "pima", "wine"],  # numeric
    *["dermat", "staust", "sthear"],  # mixed
    *["ecoli", "led7", "vowel"],  # 8 to 11 classes
]


def test_each_of_wekas_learners_has_a_limit():
    assert set(LIMITS) == {marker for marker, entry in PAPER.items() if entry.weka_class}


@pytest.mark.parametrize("marker", LIMITS)
@pytest.mark.parametrize(
    ("tasks", "allowance"),
    [(SELECTION, 0.0), (INCOMPLETE_TASKS, SMALL_TASK_ALLOWANCE)],
    ids=["complete", "missing values"],
)
def test_predicts_what_weka_predicts(marker, tasks, allowance):
    by_task = pd.DataFrame(filter(None, (compare(task, marker) for task in tasks)))
    summary = summarise(by_task, allowance)
    assert summary.loc[marker, "met"], f"\n{by_task.round(2)}\n{summary.round(2)}"
