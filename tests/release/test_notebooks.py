"""Users keep edited copies of the notebooks, so those of every release must still run."""

import shutil

import pytest

from tests.builders import DATA

TASKS = ["--tasks", "iris", "lymph", "sthear", "wine", "zoo", "--repeats", "1", "--jobs", "1"]
MODELS = ["--algorithms", "NB", "NBi", "DTg", "wJ48", "w1NN", "sklearn.dummy.DummyClassifier"]
TABLES = {"cod_matrix", "pairs", "cod_intervals", "t_tests", "newcomers", "regret_all"}


@pytest.mark.parametrize(
    ("release", "executed", "tables"),
    [(1, 11, TABLES), (2, 12, TABLES | {"ranking", "likeness", "slices", "blend"})],
)
def test_the_released_notebooks_run_unchanged(command, tmp_path, release, executed, tables):
    flags = ["--notebooks", DATA / f"release_{release}/notebooks", "--out", tmp_path]
    done = command("cod", "run", *TASKS, *MODELS, *flags)
    assert done.returncode == 0, done.stderr
    assert len(list((tmp_path / "notebooks").iterdir())) == executed
    assert tables < {path.stem for path in (tmp_path / "tables").iterdir()}


@pytest.mark.parametrize(
    ("name", "settings", "made"),
    [
        ("00_what_is_cod", "{}", "figures/lesson_triangle.png"),
        (
            "import_predictions",
            f"{{files: {DATA}/release_2/update.csv, id: id, by: site, probabilities: true, "
            "truth: truth}",
            "tasks/predictions.feather",
        ),
    ],
)
def test_so_do_those_that_such_a_run_leaves_out(command, tmp_path, name, settings, made):
    notebook = DATA / f"release_2/notebooks/{name}.ipynb"
    done = command("papermill", notebook, "x.ipynb", "-y", settings, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "results/latest" / made).exists()


def test_with_one_algorithm_the_first_releases_notebooks_that_compare_are_skipped(
    command, tmp_path
):
    copies = tmp_path / "copies"
    copies.mkdir()
    for notebook in DATA.glob("release_1/notebooks/0[1239]*"):
        shutil.copy(notebook, copies)
    flags = ["--tasks", "iris", "--algorithms", "LDA", "--repeats", "1", "--jobs", "1"]
    done = command("cod", "run", *flags, "--notebooks", copies, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert sorted(path.name[:2] for path in tmp_path.glob("out/notebooks/*")) == ["01", "02", "09"]
