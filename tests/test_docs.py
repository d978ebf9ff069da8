"""The commands and code that the docs walk through."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import nullcontext
from itertools import chain

import nbformat
import numpy as np
import pandas as pd
import pytest

from cod_lib import compare
from cod_lib.experiment.run import Run
from tests.builders import CASES, ROOT, unrendered

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)
PROGRESS = re.compile(r"^\w+ took \d+ s$| fits in .* remaining")


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples")


def assert_shown(shown, printed):
    """Line for line, in any order. With `…` a page may leave some out, but never a warning."""
    shown, printed = (
        set(filter(None, map(str.rstrip, own.splitlines()))) for own in (shown, printed)
    )
    printed = {line for line in printed if not PROGRESS.search(line)}
    if "…" in shown:
        printed = {line for line in printed if line in shown or line.startswith("cod:")} | {"…"}
    assert shown == printed


def pages_with(kind):
    pages = [page for page in PAGES if f"```{kind}" in page.read_text()]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("console")
def test_a_guide_shows_what_its_commands_print(page, examples, command):
    steps = re.findall(r"(?ms)^\$ cod (.*?)\n(.*?)(?=^\$ |^```)", page.read_text())
    assert steps
    for line, shown in steps:
        line, is_redirected, file = line.partition(" > ")
        with nullcontext() if AFTERWARDS.get(page.name) is the_blog_posts_figure else unrendered():
            done = command("cod", *shlex.split(line), cwd=examples)
        assert done.returncode == 0, done.stderr
        assert_shown(shown, done.stderr + ("" if is_redirected else done.stdout))
        if is_redirected:
            (examples / file).write_text(done.stdout)
    AFTERWARDS.get(page.name, lambda folder: None)(examples)


@pages_with("python")
def test_a_guide_shows_what_its_python_prints_in_a_kernel(page, examples, command):
    steps = re.findall(r"(?s)```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text())
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(code) for code, _ in steps]
    )
    nbformat.write(notebook, examples / "guide.ipynb")
    done = command(
        "papermill", "guide.ipynb", "done.ipynb", "-k", "python3", "-l", "python", cwd=examples
    )
    assert done.returncode == 0, done.stderr
    for (_, shown), cell in zip(
        steps, nbformat.read(examples / "done.ipynb", 4).cells, strict=True
    ):
        printed = "".join(own.text for own in cell.outputs if own.output_type == "stream")
        notes = [
            own.data["text/plain"] for own in cell.outputs if "cod_lib" in own.get("metadata", {})
        ]
        assert_shown(shown, "\n".join([printed, *notes]))


def own_models_and_a_newcomer(examples):
    models = pd.read_csv(examples / "mine/tables/cod_matrix.csv", index_col=0).index
    sweep = ["w5NN(n_neighbors=1)", "w5NN(n_neighbors=9)"]
    assert list(models) == ["wJ48", "NB", "wLgstc", "SVC(C=10)", "NearestMedian", *sweep]
    summary = pd.read_csv(examples / "mine/tables/score_summary.csv", index_col=[1, 2])
    assert summary.loc[("NearestMedian", "auc"), "undefined"] == 20
    assert json.loads((examples / "new/run.json").read_text())["fits_computed"] == 40
    assert pd.read_csv(examples / "new/tables/newcomers.csv", index_col=0).shape == (1, 17)
    assert "behaves most like" in (examples / "new/report.html").read_text()


def the_blog_posts_figure(examples):
    picture = (examples / "four/figures/boxplots.svg").read_text()
    for words in ["tested_positive", "Accuracy", "Precision", "Recall", "F-score", "AUC", ">RF<"]:
        assert words in picture


def the_sample_that_was_filled_in(examples):
    blank, filled = (pd.read_csv(examples / f"{name}.csv") for name in ("to_label", "labelled"))
    pd.testing.assert_frame_equal(blank, filled.assign(truth=np.nan))


AFTERWARDS = {
    "your-own.md": own_models_and_a_newcomer,
    "quality.md": the_blog_posts_figure,
    "labels.md": the_sample_that_was_filled_in,
}


def test_the_examples_distances_and_disagreements_by_hand(command, examples):
    table = pd.read_csv(examples / "predictions.csv")
    differ, given = table["tree"] != table["bayes"], ["predictions.csv", "--truth", "label"]
    matrix = command("cod", "distance", *given, cwd=examples).stdout
    by_hand = differ.groupby(table["fold"]).mean().mean()
    assert float(matrix.splitlines()[1].split(",")[2]) == pytest.approx(by_hand)
    listed = command("cod", "distance", *given, "--disagree", "tree", "bayes", cwd=examples).stdout
    assert [int(row.split(",")[1]) for row in listed.splitlines()[1:]] == [*table["id"][differ]]


def test_the_reproduction_has_the_runs_verdicts():
    page, tables = (ROOT / "docs/reproduction.md").read_text(), ROOT / "results/paper/tables"
    for claim, verdict in pd.read_csv(tables / "claims.csv", index_col=0)["verdict"][:-1].items():
        assert re.search(rf"(?im)^\| {claim} \|.*\| \**{verdict}\** \|$", page)
    for statement, row in pd.read_csv(tables / "map_statements.csv", index_col=0).iterrows():
        assert " | ".join([statement, *row.map({True: "Yes", False: "No"})]) in page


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


def test_a_batch_over_three_seeds_is_reported_and_compared(
    command, in_process, blank_pictures, tmp_path
):
    """The loop makes the last seed's folder. The library makes the others, in far less time."""
    (script,) = re.findall(r"(?s)```sh\n(for seed in 1 2 3; do.*?)```", TEXT)
    subprocess.run(["bash", "-nc", script], check=True)
    for seed, name in [(1, "s1"), (2, "s2"), (3, "expected")]:
        result = compare("sthear", ["NB", "wJ48"], repeats=1, seed=seed, out=tmp_path / name)
        Run(tmp_path / name).save_table("fold_scores", result.fold_scores)
    assert command("cod", "init", "notebooks", cwd=tmp_path).returncode == 0
    for line in re.findall(r"(?m)^ *((?:cod|papermill) .*)", script.replace("$seed", "3")):
        line, _, file = line.partition(" > ")
        words = [sorted(tmp_path.glob(own)) if "?" in own else [own] for own in shlex.split(line)]
        done = command(*chain(*words), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert not re.search("(?i)unable|unknown|warning", done.stderr)
        (tmp_path / (file or "printed")).write_text(done.stdout)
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
    within = [matrix.loc[f"s{seed}: NB", f"s{seed}: wJ48"] for seed in (1, 2, 3)]
    table = command("cod", "distance", "s1", "s2", "s3", "--over-runs", cwd=tmp_path).stdout
    a, b, *numbers = table.splitlines()[1].split(",")
    expected = [3, np.mean(within), np.std(within, ddof=1), min(within), max(within)]
    assert (a, b, list(map(float, numbers))) == ("NB", "wJ48", pytest.approx(expected))
    scores = pd.read_csv(tmp_path / "scores/tables/fold_scores.csv")
    assert scores["algorithm"].unique().tolist() == models
