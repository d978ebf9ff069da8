"""Notebooks that run side by side, in threads of one process."""

import os

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from papermill.iorw import local_file_io_cwd

from cod_lib.cli.executing import execute
from cod_lib.cli.notebook_files import Notebook
from cod_lib.experiment import Run

pytestmark = pytest.mark.kernel
KERNEL = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python"}}
WAITS = """
import os, time
while not os.path.exists("o/notebooks/quick.ipynb"):
    time.sleep(0.05)
"""


def test_the_working_folder_never_becomes_one_that_papermill_remembers(tmp_path, monkeypatch):
    (earlier := tmp_path / "earlier").mkdir()
    monkeypatch.chdir(tmp_path)
    paths = {tmp_path / "quick.ipynb": "1", tmp_path / "slow.ipynb": WAITS}
    for path, code in paths.items():
        nbformat.write(new_notebook(cells=[new_code_cell(code)], metadata=KERNEL), path)
    entered, chdir = set(), os.chdir
    monkeypatch.setattr(os, "chdir", lambda path: (entered.add(str(path)), chdir(path)))
    with local_file_io_cwd(str(earlier)), (run := Run("o")).exclusively():
        execute(list(map(Notebook, paths)), {}, run, at_once=2)
    assert run.read("notebooks/slow.ipynb")
    assert str(earlier) not in entered
