"""What a release stored, every later release must open."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from cod_lib import measures
from cod_lib.run import Run

STORED = Path(__file__).parent / "data" / "format_1"


def test_format_1_opens_whole(tmp_path):
    run = Run(shutil.copytree(STORED, tmp_path / "run"))
    (task,) = run.tasks()
    assert task.checksum() == run.record["tasks"]["sthear"]["checksum"]
    held_out = run.held_out()
    np.testing.assert_allclose(measures.overall_cod(held_out), run.read_table("cod_matrix"))
    np.testing.assert_allclose(measures.error_rates(held_out), run.read_table("error_rates"))
    assert held_out["sthear"].scores("NB", 1).sum(axis=1) == pytest.approx(1)
    assert run.stored("sthear", "training_accuracy")["wJ48"].shape == (3,)
