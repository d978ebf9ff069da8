"""The tables in the package come from the published run, and fit today's code."""

import numpy as np
import pandas as pd

from cod_lib import compare
from cod_lib.experiment import PAPER
from cod_lib.experiment.run import Run
from cod_lib.toolkit.what_next.suggestions import ACCURACIES, DISTANCES
from tests.builders import ROOT

EXTENDED = Run(ROOT / "results" / "extended")


def test_the_advice_tables_are_the_extended_runs():
    shipped = [pd.read_csv(file, index_col=0) for file in (ACCURACIES, DISTANCES)]
    np.testing.assert_allclose(shipped[0], 1 - EXTENDED.read_table("error_rates"), atol=1e-5)
    np.testing.assert_allclose(shipped[1], EXTENDED.read_table("cod_matrix"), atol=1e-5)


def test_a_renamed_copy_lands_on_its_original_and_other_folds_are_not_placed(tmp_path, in_process):
    models = {"copy": "wJ48", "NB": "w1NN"}
    compare(["glass", "lymph"], models, repeats=1, out=tmp_path)
    matrix = Run(tmp_path).comparison().among_published.matrix
    assert matrix.loc["copy", "wJ48"] == matrix.loc["NB (yours)", "w1NN"] == 0
    assert matrix.loc["copy", "NB"] > 0.1
    compare("glass", models, repeats=1, seed=1, out=tmp_path)
    assert Run(tmp_path).comparison().among_published is None


def test_under_another_seed_a_run_with_all_17_is_placed_by_its_own_predictions(
    tmp_path, in_process
):
    models = {name: name for name in PAPER} | {"copy": "wJ48"}
    result = compare("lymph", models, repeats=1, folds=3, seed=1, out=tmp_path)
    pd.testing.assert_frame_equal(Run(tmp_path).comparison().among_published.matrix, result.matrix)
