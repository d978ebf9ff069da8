"""The commands and code that the docs walk through."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cod_lib import compare
from cod_lib.experiment.run import Run
from tests.builders import CASES, ROOT, copy_notebooks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples")


@pytest.fixture
def documented(examples, command):
    """Run the one command in the docs that ends with these words, with all notebooks or some."""

    def run(ending, notebooks=()):
        (line,) = {line for line in re.findall(r"(?m)^\$ cod (.*)", TEXT) if line.endswith(ending)}
        only = ["--notebooks", copy_notebooks(examples / "few", *notebooks)] if notebooks else []
        done = command("cod", *shlex.split(line), *only, cwd=examples)
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_a_messy_file_with_models_of_ones_own(documented, examples):
    assert "visit (date), rows with no class (2)." in documented("--out mine").stderr
    models = pd.read_csv(examples / "mine/tables/cod_matrix.csv", index_col=0).index
    sweep = ["w5NN(n_neighbors=1)", "w5NN(n_neighbors=9)"]
    assert list(models) == ["wJ48", "NB", "wLgstc", "SVC(C=10)", "NearestMedian", *sweep]
    summary = pd.read_csv(examples / "mine/tables/score_summary.csv", index_col=[1, 2])
    assert summary.loc[("NearestMedian", "auc"), "undefined"] == 20


def test_a_new_algorithm_is_placed_without_fitting_the_17(documented, examples):
    documented("--out new")
    assert json.loads((examples / "new/run.json").read_text())["fits_computed"] == 40
    assert pd.read_csv(examples / "new/tables/newcomers.csv", index_col=0).shape == (1, 17)
    assert "behaves most like" in (examples / "new/report.html").read_text()


def test_the_blog_posts_job(documented, examples):
    documented("1 --out four", notebooks=[1, 2, 8])
    picture = (examples / "four/figures/boxplots.svg").read_text()
    for words in ["tested_positive", "Accuracy", "Precision", "Recall", "F-score", "AUC", ">RF<"]:
        assert words in picture


def test_predictions(documented, examples):
    table = pd.read_csv(examples / "predictions.csv")
    differ = table["tree"] != table["bayes"]
    matrix = documented("--truth label").stdout
    assert float(matrix.splitlines()[1].split(",")[2]) == pytest.approx(
        differ.groupby(table["fold"]).mean().mean()
    )
    assert documented("--out compared").stdout == matrix
    listed = documented("tree bayes").stdout.splitlines()[1:]
    assert [int(row.split(",")[1]) for row in listed] == table["id"][differ].tolist()


def test_the_advice_shown_is_what_the_command_prints(documented):
    assert documented("--top 3").stdout in TEXT


def test_the_update_shown_is_what_the_command_prints(documented):
    printed = documented("--new with_a_bug").stdout
    (shown,) = re.findall(r"(?s)\$ cod diff income.csv[^\n]*\n(.*?)```", TEXT)
    assert set(shown.splitlines()) < set(printed.splitlines())


def test_the_python_examples(examples):
    blocks = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)
    (examples / "script.py").write_text("\n".join(blocks) + "\nprint(result.matrix.shape)")
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=examples, capture_output=True, text=True
    )
    assert done.stdout.endswith("(3, 3)\n"), done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [
        target
        for target in targets
        if not (page.parent / target).exists() and "build/book" not in target
    ] == []


def test_wekas_cross_validated_predictions(command, examples):
    for name in ("j48", "nb"):
        shutil.copy(CASES / f"weka_cv_{name}.csv", examples / f"{name}.csv")
    (flags,) = re.findall(r"Weka's `prediction.CSV`.*The files and `(.*)`", TEXT)
    matrix = command(
        "cod", "distance", "j48.csv", "nb.csv", *shlex.split(flags), cwd=examples
    ).stdout
    assert float(matrix.splitlines()[1].split(",")[2]) == pytest.approx(0.10)


def test_a_batch_over_three_seeds_is_reported_and_compared(command, in_process, tmp_path):
    """The loop makes the last seed's folder. The library makes the others, in far less time."""
    (whole,) = re.findall(r"(?s)```sh\n(for seed in .*?)```", TEXT)
    script, loops = re.subn("^for seed in 1 2 3;", "for seed in 3;", whole)
    assert loops == 1
    for seed, name in [(1, "s1"), (2, "s2"), (3, "expected")]:
        result = compare("sthear", ["NB", "wJ48"], repeats=1, seed=seed, out=tmp_path / name)
        Run(tmp_path / name).save_table("fold_scores", result.fold_scores)
    assert command("cod", "init", "notebooks", cwd=tmp_path).returncode == 0
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    ours = re.sub(".*running over TCP.*", "", done.stderr)  # said by ipykernel of any notebook
    assert not re.search("(?i)unable|unknown|warning", ours)
    assert "disagree on" in (tmp_path / "s3/report.html").read_text()
    models = [f"s{seed}: {model}" for seed in (1, 2, 3) for model in ("NB", "wJ48")]
    matrix = pd.read_csv(tmp_path / "seeds.csv", index_col=0)
    assert list(matrix) == models
    one, other, same_seed = (
        np.load(next(tmp_path.glob(f"{name}/predictions/*/wJ48/0-*")))
        for name in ("s1", "s3", "expected")
    )
    np.testing.assert_array_equal(other["predicted"], same_seed["predicted"])
    expected = np.mean(one["predicted"] != other["predicted"])
    assert 0 < matrix.loc["s1: wJ48", "s3: wJ48"] == pytest.approx(expected)
    scores = pd.read_csv(tmp_path / "scores/tables/fold_scores.csv")
    assert scores["algorithm"].unique().tolist() == models
