"""The real notebooks, through the real papermill."""

import ast
import json
import shutil

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest

from cod_lib import load_predictions
from cod_lib.algorithms import resolve_markers
from cod_lib.cli.notebook_files import Notebook, packaged_notebooks
from cod_lib.experiment.run import Run
from tests.builders import CASES

NOTEBOOKS = sorted(packaged_notebooks().glob("*.ipynb"))
NUMBERED = [path for path in NOTEBOOKS if path.name[0].isdigit()]
TASKS = ["iris", "lymph", "sthear", "wine", "zoo"]
SMALL = ["--tasks", *TASKS, "--repeats", "2", "--folds", "3", "--jobs", "2"]
shares_the_small_run = pytest.mark.xdist_group("small_run")


def notebook(name):
    return next(path for path in NOTEBOOKS if path.name.startswith(f"{name}_"))


def code_of(path):
    cells = nbformat.read(path, as_version=4).cells
    return list(ast.walk(ast.parse("\n".join(c.source for c in cells if c.cell_type == "code"))))


def outputs(path):
    cells = nbformat.read(path, as_version=4).cells
    return [output for cell in cells for output in cell.get("outputs", [])]


@pytest.fixture(scope="module")
def small_run(tmp_path_factory, command):
    """All the paper's algorithms, from a folder with an awkward name and a decoy kernel."""
    folder = tmp_path_factory.mktemp("run")
    decoy = folder / "kernels" / "python3"
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text(
        '{"argv": ["false"], "display_name": "x", "language": "python"}'
    )
    done = command("cod", "run", *SMALL, "--out", "my {run}", cwd=folder, JUPYTER_PATH=str(folder))
    assert done.returncode == 0, done.stderr
    return folder / "my {run}", done


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_has_one_parameters_cell_and_no_outputs(path):
    cells = nbformat.read(path, as_version=4).cells
    has_code = any(cell.cell_type == "code" for cell in cells)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in cells) == has_code
    assert outputs(path) == []
    assert set(papermill.inspect_notebook(path)) == Notebook(path).parameters


@shares_the_small_run
def test_every_notebook_runs_without_a_warning_or_a_local_path(small_run):
    out, _ = small_run
    # The others need a new algorithm, or the replication's tasks.
    expected = [path.name for path in NUMBERED if not path.name.startswith(("09", "13"))]
    assert sorted(path.name for path in (out / "notebooks").iterdir()) == expected
    for executed in (out / "notebooks").iterdir():
        assert {o.output_type for o in outputs(executed)} <= {"display_data", "execute_result"}
        assert str(out.parent) not in executed.read_text()
        assert "They differ.**" not in executed.read_text()  # by hand and by the library
        assert str(packaged_notebooks().parent) not in executed.read_text()


@shares_the_small_run
def test_the_tables_follow_from_the_stored_files(small_run):
    out, _ = small_run

    def distance(task, repeat):
        a, b = (
            np.load(next(out.glob(f"predictions/{task}/{m}/{repeat}-*"))) for m in ("NB", "wJ48")
        )
        return pd.Series(a["predicted"] != b["predicted"]).groupby(a["fold"]).mean().mean()

    matrix = pd.read_csv(out / "tables" / "cod_matrix.csv", index_col=0)
    assert list(matrix.index) == list(matrix.columns) == resolve_markers("paper")
    expected = np.mean([distance(task, repeat) for task in TASKS for repeat in (0, 1)])
    assert matrix.loc["NB", "wJ48"] == pytest.approx(expected)
    assert pd.read_csv(out / "tables" / "error_rates.csv", index_col=0).shape == (5, 17)
    assert pd.read_csv(out / "tables" / "bound_checks.csv")["violations"].sum() == 0


@shares_the_small_run
def test_the_record_and_the_progress(small_run):
    out, done = small_run
    record = json.loads((out / "run.json").read_text())
    assert (record["finished"], record["failures"], record["fits_computed"]) == (True, [], 510)
    assert {"figures/figure7_map.png", "figures/figure7_map.svg"} < set(record["outputs"])
    assert all((out / name).stat().st_size for name in record["outputs"])
    for shown in (done.stderr, str(outputs(out / "notebooks" / notebook("02").name))):
        assert "510 of 510 fits" in shown
        assert "remaining" in shown


@shares_the_small_run
def test_plain_papermill_reruns_a_notebook_and_fits_nothing(small_run, command, tmp_path):
    shutil.copytree(small_run[0], tmp_path / "copy")
    settings = ["-y", "{out: copy, repeats: 2, folds: 3}", "-p", "algorithms", "[NB,wj48]"]
    done = command("papermill", notebook("02"), "x.ipynb", *settings, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    record = json.loads((tmp_path / "copy" / "run.json").read_text())
    assert (record["fits_computed"], record["fits_reused"]) == (0, 60)
    assert "deleted: figures/blend.png" in str(outputs(tmp_path / "x.ipynb"))


def test_plain_papermill_stops_at_a_misspelt_parameter(command, tmp_path):
    done = command("papermill", notebook("01"), "x.ipynb", "-p", "taks", "iris", cwd=tmp_path)
    assert done.returncode != 0
    assert "Unknown parameter 'taks'. Did you mean tasks?" in done.stderr


def test_the_least_run_one_task_and_two_algorithms_that_never_differ(command, tmp_path):
    rows = "".join(f"{row % 2},{'ab'[row % 2]}\n" for row in range(12))
    header = "@relation r\n@attribute x numeric\n@attribute c {a,b}\n@data\n"
    (tmp_path / "easy.arff").write_text(header + rows)
    flags = ["--tasks", "easy.arff", "--algorithms", "DTg", "w1NN", "--repeats", "1", "--jobs", "1"]
    done = command("cod", "run", *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "results" / "latest"
    assert not pd.read_csv(out / "tables" / "cod_matrix.csv", index_col=0).to_numpy().any()
    numbers = sorted(path.name.partition("_")[0] for path in (out / "notebooks").iterdir())
    assert numbers == ["01", "02", "03", "04", "05", "08", "08b", "11", "12"]
    assert not [*out.glob("figures/*map*"), *out.glob("figures/bounds*")]
    assert done.stdout.index("Which model is best?") < done.stdout.index("The report is")
    assert "cut short" not in (out / "report.html").read_text()
    assert not [*out.glob("figures/lesson*"), *out.glob("tables/claims*"), *out.glob("*/*paper*")]
    for executed in (out / "notebooks").iterdir():
        for output in outputs(executed):
            assert output.output_type != "stream"
            assert "nan" not in output.data.get("text/markdown", "").replace("ominan", "")


def test_what_a_command_left_out_runs_by_hand(command, tmp_path, blank_pictures):
    flags = ["--tasks", "wine", "--algorithms", "NB", "wJ48", "w5NN", "--repeats", "1"]
    assert command("cod", "run", *flags, cwd=tmp_path).returncode == 0
    figures = {path.stem for path in tmp_path.glob("results/latest/figures/*")}
    assert figures & {"stress_map", "bounds", "dendrogram", "partitions"} == {"stress_map"}
    assert command("papermill", notebook("06"), "x.ipynb", cwd=tmp_path).returncode == 0
    assert (tmp_path / "results/latest/figures/dendrogram.png").exists()


def test_columns_that_papermill_takes_for_numbers_and_a_warning_in_plain_words(command, tmp_path):
    rows = "".join(f"{n // 2},4500{n % 5},{n % 3},{['ill', 'ok'][n % 2]}\n" for n in range(12))
    (tmp_path / "t.csv").write_text("0,1,2,3\n" + rows)
    settings = ["-p", "tasks", "t.csv", "-p", "groups", "0", "-p", "nominal", "2"]
    done = command("papermill", notebook("01"), "x.ipynb", *settings, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (task,) = Run(tmp_path / "results/latest").tasks()
    assert (task.groups.name, task.X.dtypes.astype(str).to_dict()) == (
        "0",
        {"1": "float64", "2": "category"},
    )
    assert "Note: t.csv: if " in str(outputs(tmp_path / "x.ipynb"))


def test_a_notebook_opened_without_its_needs_says_so_in_one_line(command, tmp_path):
    Run(tmp_path).save_predictions(load_predictions(CASES / "codes.csv").held_out)
    done = command("papermill", notebook("08"), "x.ipynb", "-p", "out", tmp_path, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (shown,) = outputs(tmp_path / "x.ipynb")
    assert shown.output_type == "display_data"  # not an error, which would be red
    assert "it needs the truth, which this run lacks" in shown.data["text/markdown"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_cod_foresees_what_a_notebook_needs_and_saves(path):
    """It reads them with regular expressions, and we with Python's parser."""
    calls = [node for node in code_of(path) if isinstance(node, ast.Call)]
    starts = [call for call in calls if ast.unparse(call.func) == "start"]
    needs = [need for call in starts for k in call.keywords for need in ast.literal_eval(k.value)]
    assert Notebook(path).needs == needs
    files = {
        "save_table": ["tables/{}.csv"],
        "save_figure": ["figures/{}.png", "figures/{}.svg"],
        "save_page": ["figures/{}.html"],
    }
    saved = {
        form.format(call.args[0].value)
        for call in calls
        for form in files.get(getattr(call.func, "attr", None), [])
        if isinstance(call.args[0], ast.Constant)
    }
    assert set(Notebook(path).outputs) == saved


@shares_the_small_run
def test_a_run_saves_no_table_or_figure_that_was_not_foreseen(small_run):
    foreseen = {name for path in NUMBERED for name in Notebook(path).outputs}
    saved = [n for n in Run(small_run[0]).record["outputs"] if n.startswith(("tables", "figures"))]
    assert set(saved) - foreseen == {"tables/tasks.csv"}  # `save_tasks` checks that one itself
