"""The atlas's notebooks on small runs, and the tasks and algorithms that they bring."""

import json
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform
from sklearn.dummy import DummyClassifier

from cod_lib import InputError, compare, core
from cod_lib.cli.notebook_files import Notebook, packaged_notebooks
from cod_lib.experiment import make_algorithms
from cod_lib.experiment.models import naming
from cod_lib.experiment.run import Run
from cod_lib.tasks import PAPER_TASKS, load_tasks
from tests.builders import ROOT, held_out

ATLAS = [Notebook(path) for path in sorted(packaged_notebooks().glob("13*.ipynb"))]
FIRST = ["glass", "iris", "lymph", "wine", "zoo"]
SECOND = ["automobile", "haberman", "hayes_roth", "monks1", "teaching"]


def execute(command, out, stem):
    (notebook,) = (own for own in ATLAS if own.stem == stem)
    given = {"out": str(out), "draws": 100, "few": 2, "jobs": 1}
    given = {name: value for name, value in given.items() if name in notebook.parameters}
    done = command("papermill", notebook.path, "x.ipynb", "-y", json.dumps(given), cwd=out)
    assert done.returncode == 0, done.stderr
    cells = nbformat.read(out / "x.ipynb", as_version=4).cells
    shown = [output for cell in cells for output in cell.get("outputs", [])]
    return " ".join(own.data.get("text/markdown", "") for own in shown if "data" in own)


def test_the_answers_follow_from_the_predictions(command, tmp_path, in_process):
    models = ["NB", "w5NN", "wJ48", "CART"]
    result = compare([*FIRST, *SECOND], models, repeats=1, folds=5, out=tmp_path)
    for notebook in reversed(ATLAS):  # none builds on an earlier one
        assert "nan" not in execute(command, tmp_path, notebook.stem)
        assert all((tmp_path / name).exists() for name in notebook.outputs)

    def table(name, keys=1):
        return pd.read_csv(tmp_path / f"tables/atlas_{name}.csv", index_col=list(range(keys)))

    def distance(tasks, a, b):
        tables = (result.held_out[task].table() for task in tasks)
        return np.mean([(own[a] != own[b]).groupby("fold").mean().mean() for own in tables])

    pairs = [("NB", "w5NN"), ("NB", "wJ48"), ("w5NN", "wJ48")]
    halves = [[distance(half, *pair) for pair in pairs] for half in (FIRST, SECOND)]
    assert table("replication").at["the halves", "mean"] == pytest.approx(np.corrcoef(halves)[0, 1])
    nearest = table("neighbours").loc["CART"]
    assert nearest["nearest"] == result.matrix["CART"].drop("CART").idxmin()
    assert nearest["low"] < nearest["mean"] < nearest["high"]
    changing = table("tuning").at["Changing", "mean"]
    assert changing == pytest.approx(distance(SECOND[::2], "w5NN", "CART"), abs=0.002)
    cover = table("cover", 2)["mean"]
    assert cover["new", "loss on own"] == pytest.approx(
        cover["new", "chosen on the other half"] - cover["new", "chosen on this half"]
    )


def test_ties_are_chosen_on_some_folds_and_measured_on_the_others(command, tmp_path):
    """`b` ties only on the even folds, and `c` only on the odd ones. These are imports, too."""
    task = held_out(
        "0" * 11 + "1",
        "001122334455",
        a="0" * 11 + "1",
        b="001100000001",
        c="1" * 2 + "0" * 9 + "1",
    )
    Run(tmp_path).save_predictions(dict.fromkeys([*FIRST[:2], *SECOND[:2]], task))
    said = {notebook.stem: execute(command, tmp_path, notebook.stem) for notebook in ATLAS}
    assert "On 4 of 4 tasks, another model ties" in said["13c_tied_models"]
    assert not (tmp_path / "extra").exists()
    ties = pd.read_csv(tmp_path / "tables/atlas_multiplicity.csv", index_col=0)
    assert ties.loc["glass", ["rivals", "cod"]].tolist() == pytest.approx([1, 2 / 6])


def test_the_published_intervals_come_again_from_the_published_distances(tmp_path, monkeypatch):
    """The covering set's draws are the last of the atlas's one stream of random numbers."""
    published = Run(ROOT / "results" / "atlas")
    pairs, models = published.read_table("cod_by_task", keys=3), published.provenance.models
    matrices = {
        task: pd.DataFrame(squareform(own["cod"]), models, models)
        for task, own in pairs.groupby("task", sort=False)
    }
    monkeypatch.setattr(core, "task_cod", matrices.get)
    monkeypatch.setattr(Run, "save_figure", lambda *_, **__: None)
    cells = nbformat.read(ATLAS[-1].path, as_version=4).cells
    parameters, setup, *rest = (cell.source for cell in cells if cell.cell_type == "code")
    variables = {"run": Run(tmp_path), "result": SimpleNamespace(models=models)}
    variables["held_out"] = {task: task for task in matrices}
    exec("\n".join([parameters, setup.partition("run = ")[0], *rest]), variables)
    ours, theirs = (run.read_table("atlas_cover", keys=2) for run in (Run(tmp_path), published))
    pd.testing.assert_frame_equal(ours, theirs)


def test_the_replication_tasks_are_thirty_new_ones():
    tasks = load_tasks("replication")
    assert len({task.name for task in tasks} - set(PAPER_TASKS)) == 30
    assert max(len(task.y) for task in tasks) == 2000
    assert not any(task.X.isna().any(axis=None) for task in tasks)
    with pytest.raises(InputError, match="Did you mean paper"):
        load_tasks("papr")


def test_a_file_of_the_users_still_wins_over_a_new_bundled_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("adult", "replication"):
        (tmp_path / name).write_text("x,y\n1,a\n2,b\n1,a\n")
    assert [len(task.y) for task in load_tasks(["adult", "./replication"])] == [3, 3]


def test_without_the_extra_asking_says_how_to_install_it(monkeypatch, in_process):
    monkeypatch.setattr(naming, "find_spec", lambda package: None)
    with pytest.raises(InputError, match=r"LGBM needs .*cod-lib\[atlas\].*pip install"):
        make_algorithms("atlas")
    assert len(make_algorithms("all")) == 26
    namesake = compare("iris", {"EBM": DummyClassifier(), "NB": "NB"}, repeats=1)
    assert list(namesake.matrix) == ["EBM", "NB"]


def test_the_boosted_trees_take_nominal_inputs_and_any_classes(in_process):
    result = compare("lymph", ["LGBM", "XGB(n_estimators=20)"], repeats=1, folds=3)
    assert result.failures == []
    assert result.error_rates.max(axis=None) < 0.3
