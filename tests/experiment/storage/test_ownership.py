"""We replace or delete only what we wrote, never an input, and only for a run that starts."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, compare, load_predictions, load_task
from cod_lib.cli import main
from cod_lib.experiment import run_experiment
from cod_lib.experiment.fitting import dask_cluster
from cod_lib.experiment.models.naming import make_algorithms
from cod_lib.experiment.run import Run
from tests.builders import CASES, DATA, square

pytestmark = [
    pytest.mark.usefixtures("in_process"),
    pytest.mark.filterwarnings("ignore:The .*went"),
]

DISTANCE = ["distance", str(CASES / "codes.csv")]
SCORES = ["scores", str(CASES / "total_row.csv")]
RUN = ["run", "--tasks", "iris"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, text="my own"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def fit(run, tasks, algorithms="NB NBi"):
    run_experiment(run, tasks, make_algorithms(algorithms), repeats=1)


@pytest.fixture
def run(tmp_path):
    """A finished run, with a table that the user saved through it."""
    run = Run(tmp_path / "out")
    run.save_tasks([load_task("iris")])
    fit(run, run.tasks())
    run.save_table("mine", square([[0]]))
    run.save("report.html", b"the last results")
    run.mark_finished()
    return run


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (DISTANCE, "report.html"),
        (DISTANCE, "tables/pairs.csv"),
        (DISTANCE, "figures/figure7_map.svg"),
        (SCORES, "tables/score_summary.csv"),
        (RUN, "report.html"),
        (RUN, "tables/pairs.csv"),
        (RUN, "tables/regret_paper.csv"),
        (RUN, "figures/dendrogram.png"),
        (RUN, "notebooks/04_figures.ipynb"),
    ],
)
def test_a_users_file_stops_a_command_before_it_writes_anything(tmp_path, capsys, arguments, name):
    put(tmp_path / name)
    assert main([*arguments, "--out", str(tmp_path)]) == 2
    assert f"would overwrite {tmp_path / name}" in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / name: b"my own"}


def test_python_and_notebooks_keep_the_same_rule(tmp_path):
    for name in ("tasks/iris.feather", "tables/t.csv"):
        put(tmp_path / name)
    with pytest.raises(InputError, match=r"would overwrite .*iris\.feather"):
        compare("iris", "NB NBi", out=tmp_path)
    with pytest.raises(InputError, match=r"would overwrite .*t\.csv"):
        Run(tmp_path).save_table("t", square([[0]]))
    assert list(contents(tmp_path).values()).count(b"my own") == 2


def test_an_output_is_no_input_under_any_name(tmp_path, capsys):
    imported = Run(tmp_path / "out")
    imported.save_predictions(load_predictions(CASES / "codes.csv").held_out)
    imported.save_table("pairs", pd.DataFrame({"a": [0, 1], "b": [1, 1]}))
    before = contents(tmp_path / "out")
    (tmp_path / "link.csv").symlink_to(tmp_path / "out/tables/pairs.csv")
    for file in ("out/tables/pairs.csv", "link.csv", "out"):
        assert main(["distance", str(tmp_path / file), "--out", str(tmp_path / "out")]) == 2
        assert "would overwrite its input" in capsys.readouterr().err
    assert contents(tmp_path / "out") == before


def test_nor_is_it_a_task(run):
    run.save("tables/town.csv", (CASES / "town.csv").read_bytes())
    with pytest.raises(InputError, match="would overwrite its input"):
        compare(run.folder / "tables/town.csv", "NB NBi", out=run.folder)


def test_a_run_that_cannot_start_leaves_the_last_results(run, monkeypatch, capsys):
    before = contents(run.folder)
    monkeypatch.setattr(dask_cluster, "_SECONDS_TO_CONNECT", 1)
    for flags, words in [
        (["--tasks", "wine", "--scheduler", "tcp://127.0.0.1:1"], "No Dask scheduler"),
        (["--source", "openml", "--tasks", "openml:x"], "needs a number"),  # found by notebook 01
    ]:
        assert main(["run", *flags, "--out", str(run.folder)]) == 2
        assert words in capsys.readouterr().err
    with pytest.raises(InputError, match="too few for 999 folds"):
        compare("wine", "NB NBi", folds=999, out=run.folder)
    assert contents(run.folder) == before


def test_nothing_goes_if_nothing_changed_and_otherwise_it_is_named(run):
    run.save_tasks([load_task("iris")])
    fit(run, run.tasks())
    assert run.read("report.html")
    assert run.read("tables/mine.csv")
    assert run.record["finished"]
    with pytest.warns(UserWarning, match=r"deleted: report\.html, tables/mine\.csv"):
        fit(run, run.tasks(), "NB NBs")
    assert not (run.folder / "report.html").exists()


def test_a_file_of_ours_that_the_user_has_edited_is_kept(run):
    for name in ("report.html", "tables/mine.csv"):
        put(run.folder / name)
    with pytest.warns(UserWarning, match="is kept as"):
        run.save("report.html", b"new")
    with pytest.warns(UserWarning, match="is kept as"):
        run.save_tasks([load_task("wine")])
    kept = [path.name for path, text in contents(run.folder).items() if text == b"my own"]
    assert sorted(kept) == ["mine.edited-1.csv", "report.edited-1.html"]


def test_a_record_cannot_name_a_file_elsewhere_for_deletion(run, tmp_path):
    put(tmp_path / "outside.csv")
    outputs = ["../outside.csv", *run.record["outputs"]]
    put(run.folder / "run.json", json.dumps({**run.record, "outputs": outputs}))
    run.save_tasks([load_task("wine")])
    assert "../outside.csv" not in run.record["outputs"]
    assert (tmp_path / "outside.csv").exists()


def test_a_folder_in_format_1_can_be_run_into_again(tmp_path):
    out = shutil.copytree(DATA / "format_1", tmp_path / "out")
    assert compare("sthear", "NB NBi", repeats=1, out=out).matrix.shape == (2, 2)


@pytest.mark.parametrize(
    "change",
    [
        lambda task: replace(task, X=task.X.iloc[:, 2:]),
        lambda task: replace(task, groups=pd.Series(np.arange(150) // 3, name="g")),
    ],
)
def test_results_on_tasks_that_have_since_changed_are_not_recorded(run, change):
    tasks = run.tasks()
    Run(run.folder).save_tasks([change(tasks[0])])
    with pytest.raises(InputError, match="The tasks have changed"):
        fit(run, tasks)
    assert "fingerprints" not in run.record


def test_tasks_whose_names_differ_by_case_get_files_that_differ_by_more(tmp_path):
    run = Run(tmp_path)
    run.save_tasks([load_task("iris"), replace(load_task("wine"), name="Iris")])
    first, second = (tmp_path / "tasks").iterdir()
    assert first.name.lower() != second.name.lower()
    assert [len(task.y) for task in run.tasks()] == [150, 178]
    shutil.copy(first, second)
    with pytest.raises(InputError, match="another task's"):
        run.tasks()


def test_a_task_with_awkward_columns_passes_its_checksum(tmp_path):
    table = pd.DataFrame(
        {
            "band": pd.cut(np.arange(12), 3),
            "flag": pd.array([True, None, False] * 4, "boolean"),
            "count": pd.array([1, None, 3] * 4, "Int64"),
            "mixed": pd.Series(["a", 1, None] * 4, dtype=object),
            "empty": pd.Categorical([None] * 12),
            "y": [True, False] * 6,
        }
    ).set_axis(pd.MultiIndex.from_product([list("abc"), range(4)]))
    Run(tmp_path).save_tasks([load_task(table)])
    kinds = Run(tmp_path).tasks()[0].original_table().X.dtypes
    assert kinds.astype(str).tolist() == ["category", "boolean", "Int64", "object", "category"]


def test_a_notebook_opened_too_early_names_the_one_to_run(tmp_path):
    with pytest.raises(InputError, match="and then 02_cross_validate"):
        Run(tmp_path).comparison()


@pytest.mark.parametrize("key", ["outputs", "parameters", "failures"])
def test_a_null_in_the_record_is_damage(run, key, capsys):
    put(run.folder / "run.json", json.dumps({**run.record, key: None}))
    assert main([*RUN, "--out", str(run.folder)]) == 2
    assert "run.json is damaged" in capsys.readouterr().err
