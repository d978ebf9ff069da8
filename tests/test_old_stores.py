"""What a release stored still opens, whole."""

import shutil

import numpy as np
import pytest

from cod_lib import core
from cod_lib.experiment import Run
from tests.builders import DATA


def opened(folder, tmp_path):
    """The run and its predictions, which must give the tables that the release saved."""
    run = Run(shutil.copytree(DATA / folder, tmp_path / "run"))
    held_out = run.held_out()
    np.testing.assert_allclose(core.overall_cod(held_out), run.read_table("cod_matrix"))
    np.testing.assert_allclose(core.error_rates(held_out), run.read_table("error_rates"))
    return run, held_out


def test_format_1(tmp_path):
    run, held_out = opened("format_1", tmp_path)
    (task,) = run.tasks()
    assert task.checksum() == run.record["tasks"]["sthear"]["checksum"]
    assert held_out["sthear"].scores("NB", 1).sum(axis=1) == pytest.approx(1)
    assert run.stored("sthear", "training_accuracy")["wJ48"].shape == (3,)


@pytest.mark.parametrize(
    ("name", "is_forward", "tested"), [("numbers", True, 30), ("threshold", False, 40)]
)
def test_format_2(name, is_forward, tested, tmp_path):
    run, held_out = opened(f"format_2/{name}", tmp_path)
    (task,) = run.tasks()
    assert (task.is_forward, len(held_out["data"].truth)) == (is_forward, tested)


def test_format_2_with_imported_predictions(tmp_path):
    (task,) = opened("format_2/imported", tmp_path)[1].values()
    given = np.genfromtxt(DATA / "format_2/imported.csv", None, delimiter=",", names=True)
    assert list(map(int, task.patterns)) == given["id"].tolist()
    assert task.about["site"].tolist() == given["site"].tolist()
    np.testing.assert_allclose(task.probabilities("new")[:, 1], given["new"])


@pytest.mark.parametrize("name", ["recall", "update", "dated"])
def test_format_2_with_all_its_optional_keys(name, tmp_path):
    run, held_out = opened(f"format_2/{name}", tmp_path)
    assert list(held_out) == run.record["parameters"]["tasks"]
