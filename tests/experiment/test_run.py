import pandas as pd
import pytest

from cod_lib import InputError, load_task
from cod_lib.experiment.run import Run
from tests.builders import square


def test_tasks_come_back_exactly(tmp_path):
    tasks = [load_task("stgers"), load_task("vowel")]
    Run(tmp_path).save_tasks(tasks)
    assert [t.checksum() for t in Run(tmp_path).tasks()] == [t.checksum() for t in tasks]


def test_a_new_run_removes_our_old_tables_and_nothing_else(tmp_path):
    run = Run(tmp_path)
    run.save_table("old", square([[0]]))
    run.mark_finished()
    (tmp_path / "tables" / "mine.csv").touch()
    run.save_tasks([load_task("iris")])
    assert sorted(path.name for path in (tmp_path / "tables").iterdir()) == [
        "mine.csv",
        "tasks.csv",
    ]
    assert run.record["finished"] is False


def test_tables_keep_full_precision_and_run_no_formula(tmp_path):
    Run(tmp_path).save_table("t", square([[0, 1 / 3], [-1 / 3, None]], ["=1+1", "-1"]))
    assert (tmp_path / "tables" / "t.csv").read_text().splitlines() == [
        "algorithm,'=1+1,-1",
        f"'=1+1,0.0,{1 / 3}",
        f"-1,{-1 / 3},",
    ]


@pytest.mark.parametrize("file", ["run.json", "predictions/format.json"])
@pytest.mark.parametrize(
    ("content", "words"), [('{"format_version": 99}', "Upgrade cod-lib"), ("[]", "not written by")]
)
def test_a_newer_or_foreign_folder_is_refused_untouched(tmp_path, file, content, words):
    (tmp_path / "predictions").mkdir()
    (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=words):
        Run(tmp_path).save_tasks([load_task("iris")])
    assert (tmp_path / file).read_text() == content


def test_a_skipped_notebook_is_named(tmp_path):
    with pytest.raises(InputError, match="Run 01_fetch_tasks"):
        Run(tmp_path).tasks()
    with pytest.raises(InputError, match="01_fetch_tasks and then 02_cross_validate"):
        Run(tmp_path).held_out()


def test_the_advice_gives_the_folder_as_it_was_typed(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("JPY_SESSION_NAME", "04_figures.ipynb")
    with pytest.raises(InputError, match="with out='results/mine'"):
        Run("results/mine").held_out()


@pytest.mark.parametrize("kernel_folder", ["notebooks", "results/latest/notebooks"])
def test_jupyterlab_finds_the_run_that_the_command_made(tmp_path, monkeypatch, kernel_folder):
    Run(tmp_path / "results/latest").save_table("t", pd.Series([1]))
    (tmp_path / kernel_folder).mkdir()
    monkeypatch.chdir(tmp_path / kernel_folder)
    monkeypatch.setenv("JPY_SESSION_NAME", "03_compute_cod.ipynb")
    assert Run("results/latest").record["outputs"] == ["tables/t.csv"]
