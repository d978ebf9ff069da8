"""A run keeps its settings and says what it left out, whichever notebook opens it."""

import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from cod_lib.cli.notebook_files import packaged_notebooks
from cod_lib.experiment import Run
from tests.builders import copy_notebooks, unrendered

pytestmark = [pytest.mark.xdist_group("settings"), pytest.mark.usefixtures("blank_pictures")]
FAILS = "broken=LR(C=-1)"
PRINTS = 'print("the model fits in memory")'


def write_notebook(path, *cells):
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
    nbformat.write(notebook, path)


def outputs_by_cell(path):
    return [cell.outputs for cell in nbformat.read(path, as_version=4).cells if "outputs" in cell]


def shown(path):
    return [output for outputs in outputs_by_cell(path) for output in outputs]


@pytest.fixture(scope="module")
def made(tmp_path_factory, command):
    """By the recall of the commoner class, which we would never choose. One model fails."""
    folder = tmp_path_factory.mktemp("settings")
    notebooks = copy_notebooks(folder / "few", 1, 2)
    progress = 'print("100%|####| 9 of 9 fits in 00:01, 00:00 remaining")'
    write_notebook(notebooks / "20_mine.ipynb", PRINTS, progress)
    flags = ["--tasks", "pima", "--algorithms", "NB", "DTg", FAILS, "--notebooks", notebooks]
    flags += ["--metric", "recall", "--positive", "tested_negative"]
    with unrendered():
        done = command("cod", "run", *flags, "--repeats", 1, "--folds", 3, "--jobs", 1, cwd=folder)
    assert (done.returncode, "broken failed on pima" in done.stderr) == (1, True), done.stderr
    return folder / "results" / "latest"


@pytest.fixture
def run(made, tmp_path):
    return Run(shutil.copytree(made, tmp_path / "out"))


@pytest.fixture
def papermill(command, run, tmp_path):
    def execute(number, *settings):
        (notebook,) = packaged_notebooks().glob(f"{number}_*.ipynb")
        done = tmp_path / "done.ipynb"
        return command("papermill", notebook, done, "-p", "out", run.folder, *settings), done

    return execute


def times_said(path, words):
    return sum(words in own.data["text/plain"] for own in shown(path) if "data" in own)


@pytest.mark.filterwarnings("ignore:Left out")
def test_notebook_08_ranks_as_the_run_did_and_says_who_is_missing(papermill, run):
    done, executed = papermill("08")
    assert done.returncode == 0, done.stderr
    ranking, table = run.read_table("ranking"), run.held_out()["pima"].table()
    is_found = table.xs("tested_negative", level="truth")["NB"] == "tested_negative"
    assert set(ranking["metric"]) == {"recall"}
    assert ranking.at["NB", "mean"] == pytest.approx(is_found.groupby("fold").mean().mean())
    assert times_said(executed, "Left out: broken failed on pima") == 1


@pytest.mark.parametrize("number", ["04", "11", "12"])
def test_other_notebooks_say_who_is_missing_too(papermill, number):
    done, executed = papermill(number)
    assert done.returncode == 0, done.stderr
    assert times_said(executed, "Left out: broken failed on pima") == 1


def test_what_a_notebook_prints_is_kept_but_not_its_progress(made):
    printed, progress = outputs_by_cell(made / "notebooks" / "20_mine.ipynb")
    assert ([own.text for own in printed], progress) == (["the model fits in memory\n"], [])
    assert not any("text" in own for own in shown(made / "notebooks" / "02_cross_validate.ipynb"))


def test_an_option_that_a_notebook_does_not_declare_becomes_the_runs(papermill, run):
    done, executed = papermill("05", "-p", "metric", "auc")
    assert done.returncode == 0, done.stderr
    settings = run.provenance.settings
    assert (settings.metric, settings.positive) == ("auc", "tested_negative")
    assert times_said(executed, "Left out: broken failed on pima") == 1


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("metrc", "auc", "Unknown parameter 'metrc'. Did you mean metric?"),
        ("metric", "acu", "Did you mean auc?"),
        ("folds", 5, "Unknown parameter 'folds'."),  # it would need new fits
    ],
)
def test_but_a_wrong_one_is_an_error_and_changes_nothing(papermill, run, name, value, message):
    before = run.record
    done, _ = papermill("05", "-p", name, value)
    assert done.returncode != 0
    assert message in done.stderr
    assert run.record == before


def test_a_plain_notebook_shows_results_as_html_and_warnings_as_notes(command, tmp_path):
    write_notebook(
        tmp_path / "plain.ipynb",
        "from cod_lib import compare",
        f'result = compare("iris", ["NB", "DTg", "{FAILS}"], repeats=1, folds=3, jobs=1)',
        "result",
        'result.diff("NB", "DTg")',
        "result.blend()",
    )
    # A kernel of its own, since a forked one has imported the library already.
    done = command("papermill", "plain.ipynb", "done.ipynb", cwd=tmp_path, PYTHONWARNINGS="")
    assert done.returncode == 0, done.stderr
    assert "stream" not in {own.output_type for own in shown(tmp_path / "done.ipynb")}
    _, fitting, *results = outputs_by_cell(tmp_path / "done.ipynb")
    notes = [own.data["text/plain"] for own in fitting if "broken" in own.data["text/plain"]]
    assert [note.startswith("Note: ") and ".py" not in note for note in notes] == [True]
    for outputs, words in zip(results, ["Which model is best?", "DTg", "blend"], strict=True):
        (page,) = (own.data["text/html"] for own in outputs)
        assert all(part in page for part in (words, "<table", "Left out: broken failed on iris"))
