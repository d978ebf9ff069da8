import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, compare, compare_predictions, load_predictions
from cod_lib.experiment.run import Run

pytestmark = [pytest.mark.usefixtures("in_process"), pytest.mark.filterwarnings("ignore")]

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RANDOM.normal(size=60), "y": RANDOM.choice(["a", "b"], 60)})


def fitted(out, table=TABLE, **split):
    (task,) = compare(table, "NB LDA", repeats=1, folds=3, out=out, **split).held_out.values()
    return task.table().droplevel(["fold", "truth"])


def test_runs_with_different_splits_are_compared_on_the_cases_that_both_tested(tmp_path):
    shuffled = fitted(tmp_path / "r1")
    dated = fitted(
        tmp_path / "r2", TABLE.assign(day=RANDOM.permutation(60))[["day", "x", "y"]], date="day"
    )
    with pytest.warns(UserWarning, match="only the 45 cases that every run tested"):
        matrix = load_predictions([tmp_path / "r1", tmp_path / "r2"]).matrix
    assert matrix.loc["r1: NB", "r2: NB"] == (shuffled.loc[dated.index] != dated)["NB"].mean() > 0

    # Imported rows with ids of their own pair with a run's numbered rows, by position.
    named = shuffled.set_axis([f"p{n}" for n in range(60)]).assign(task="data")
    Run(tmp_path / "r3").save_predictions(compare_predictions(named, list(TABLE["y"])).held_out)
    joined = load_predictions([tmp_path / "r3", tmp_path / "r2"]).matrix
    assert joined.loc["r3: NB", "r2: NB"] == matrix.loc["r1: NB", "r2: NB"]


def test_test_sets_of_one_size_are_not_taken_for_the_same_cases(tmp_path):
    first, second = np.split(np.arange(60), 2)
    table = TABLE.assign(y=["a", "b"] * 30)
    fitted(tmp_path / "r1", table, cv=[(first, second)])
    fitted(tmp_path / "r2", table, cv=[(second, first)])
    with pytest.raises(InputError, match="in common"):
        load_predictions([tmp_path / "r1", tmp_path / "r2"])
