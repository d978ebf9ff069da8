"""Small inputs that several test modules need."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cod_lib.cli.notebook_files import packaged_notebooks
from cod_lib.core.held_out import HeldOut
from cod_lib.tasks import Task
from tests.blank_pictures import blank

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
CASES = DATA / "cases"
COLIC = DATA / "tasks" / "colic.arff.gz"  # mixed inputs, many missing


def copy_notebooks(folder, *numbers):
    """A folder for `cod run --notebooks`, since each notebook takes seconds to execute."""
    folder.mkdir()
    for number in numbers:
        (notebook,) = packaged_notebooks().glob(f"{number:02}_*.ipynb")
        shutil.copy(notebook, folder)
    return folder


@contextmanager
def unrendered():
    """Figures are made, but saved blank: for tests that look at none, since rendering is slow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cod_lib.storage.figures.render", blank)
        patch.setenv("PYTHONSTARTUP", str(ROOT / "tests" / "blank_pictures.py"))
        yield


def held_out(truth, fold=None, **predicted):
    """From strings of digits, a character per pattern. A list of them is several repeats."""

    def digits(text):
        return np.array([list(map(int, repeat)) for repeat in np.atleast_1d(text)])

    labels = np.stack([digits(text) for text in predicted.values()], axis=1)
    folds = np.broadcast_to(digits(fold or "0" * len(truth)), labels[:, 0].shape)
    classes = [f"c{k}" for k in range(max(labels.max(), digits(truth).max()) + 1)]
    return HeldOut(list(predicted), classes, labels, digits(truth)[0], folds)


def toy_task(labels, name="toy"):
    """A task whose one input is the row's number."""
    X = pd.DataFrame({"row": np.arange(len(labels), dtype=float)})
    return Task(name, X, pd.Series(list(labels), dtype="category", name="class"))


def square(rows, names="abcdefgh"):
    names = list(names)[: len(rows)]
    return pd.DataFrame(rows, names, names, dtype=float)
