"""The atlas's notebook on small runs, and the tasks and algorithms that it brings."""

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from cod_lib import InputError, compare
from cod_lib import algorithms as catalogue
from cod_lib.cli.notebook_files import declared_outputs, packaged_notebooks
from cod_lib.experiment import make_algorithms
from cod_lib.experiment.run import Run
from cod_lib.tasks import PAPER_TASKS, load_tasks
from tests.builders import held_out

ATLAS = packaged_notebooks() / "13_atlas.ipynb"
FIRST = ["glass", "iris", "lymph", "wine", "zoo"]
SECOND = ["automobile", "haberman", "hayes_roth", "monks1", "teaching"]


def execute(command, out):
    settings = ["-p", "out", out, "-p", "draws", "100", "-p", "few", "2", "-p", "jobs", "1"]
    done = command("papermill", ATLAS, "x.ipynb", *settings, cwd=out)
    assert done.returncode == 0, done.stderr
    cells = nbformat.read(out / "x.ipynb", as_version=4).cells
    shown = [output for cell in cells for output in cell.get("outputs", [])]
    return " ".join(own.data.get("text/markdown", "") for own in shown if "data" in own)


def test_the_answers_follow_from_the_predictions(command, tmp_path, in_process):
    models = ["NB", "w5NN", "wJ48", "CART"]
    result = compare([*FIRST, *SECOND], models, repeats=1, folds=5, out=tmp_path)
    said = execute(command, tmp_path)
    assert all((tmp_path / name).exists() for name in declared_outputs(ATLAS))
    assert "nan" not in said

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
    assert cover["second", "loss on own"] == pytest.approx(
        cover["second", "chosen on the other half"] - cover["second", "chosen on this half"]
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
    Run(tmp_path).save_predictions(dict.fromkeys(["x", "y", "z"], task))
    assert "On 3 of 3 tasks, another model ties" in execute(command, tmp_path)
    ties = pd.read_csv(tmp_path / "tables/atlas_multiplicity.csv", index_col=0)
    assert ties.loc["x", ["rivals", "cod"]].tolist() == pytest.approx([1, 2 / 6])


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
    monkeypatch.setattr(catalogue, "find_spec", lambda package: None)
    with pytest.raises(InputError, match=r"LGBM needs .*cod-lib\[atlas\].*pip install"):
        make_algorithms("atlas")
    assert len(make_algorithms("all")) == 26
    namesake = compare("iris", {"EBM": DummyClassifier(), "NB": "NB"}, repeats=1)
    assert list(namesake.matrix) == ["EBM", "NB"]


def test_the_boosted_trees_take_nominal_inputs_and_any_classes(in_process):
    result = compare("lymph", ["LGBM", "XGB(n_estimators=20)"], repeats=1, folds=3)
    assert result.failures == []
    assert result.error_rates.max(axis=None) < 0.3
