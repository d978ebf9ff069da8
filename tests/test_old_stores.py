"""What a release stored still opens, whole."""

import shutil
import warnings

import numpy as np
import pytest

from cod_lib import core
from cod_lib.experiment import Run
from tests.builders import DATA


def opened(folder, tmp_path):
    """The run and its predictions, which must give the tables that the release saved."""
    run = Run(shutil.copytree(DATA / folder, tmp_path / "run"))
    held_out = run.held_out()
    np.testing.assert_allclose(core.overall_cod(held_out), run.read_table("cod_matrix"))
    np.testing.assert_allclose(core.error_rates(held_out), run.read_table("error_rates"))
    return run, held_out


def test_format_1(tmp_path):
    run, held_out = opened("format_1", tmp_path)
    (task,) = run.tasks()
    assert task.checksum() == run.record["tasks"]["sthear"]["checksum"]
    assert held_out["sthear"].scores("NB", 1).sum(axis=1) == pytest.approx(1)
    assert run.stored("sthear", "training_accuracy")["wJ48"].shape == (3,)


@pytest.mark.parametrize(
    ("name", "is_forward", "tested"), [("numbers", True, 30), ("threshold", False, 40)]
)
def test_format_2(name, is_forward, tested, tmp_path):
    run, held_out = opened(f"format_2/{name}", tmp_path)
    (task,) = run.tasks()
    assert (task.is_forward, len(held_out["data"].truth)) == (is_forward, tested)


def test_format_2_with_imported_predictions(tmp_path):
    (task,) = opened("format_2/imported", tmp_path)[1].values()
    given = np.genfromtxt(DATA / "format_2/imported.csv", None, delimiter=",", names=True)
    assert list(map(int, task.patterns)) == given["id"].tolist()
    assert task.about["site"].tolist() == given["site"].tolist()
    np.testing.assert_allclose(task.probabilities("new")[:, 1], given["new"])


def test_a_run_keeps_the_metric_that_only_its_ranking_shows(tmp_path):
    run = opened("format_2/recall", tmp_path)[0]
    result, saved = run.comparison(), run.read_table("ranking")
    assert (result.metric, result.positive, result.settings.old) == ("recall", "absent", None)
    assert result.ranking["mean"].to_dict() == pytest.approx(saved["mean"].to_dict())


def test_an_update_keeps_its_pair_and_its_target(tmp_path):
    run = opened("format_2/update", tmp_path)[0]
    result, saved = run.comparison(), run.read_table("ranking")
    assert (result.settings.old, result.settings.new) == ("old", "new")
    assert (result.metric, result.positive, result.task.target) == ("auc", "1", "churned")
    assert result.ranking["mean"].to_dict() == pytest.approx(saved["mean"].to_dict())


def test_a_split_by_date_is_still_one(tmp_path):
    run = opened("format_2/dated", tmp_path)[0]
    page = run.comparison().report(tmp_path / "page.html").read_text()
    assert run.tasks()[0].is_forward
    assert "4-fold cross-validation" not in page
    assert run.record["tasks"]["patients"]["split"]["column"] in page


@pytest.mark.parametrize("has_rows", [True, False])
def test_a_report_that_was_without_rows_stays_so(has_rows, tmp_path):
    run = opened("format_2/update", tmp_path)[0]
    run.save("report.html", b'<p id="pairs">' + b'<p id="carries">' * has_rows)
    assert run.comparison().settings.no_rows is not has_rows


@pytest.mark.parametrize("change", [{"whiskers": "tukey"}, {"threshold": 0.3}], ids=str)
def test_what_the_tables_showed_outlives_them(change, tmp_path):
    run = opened("format_2/recall", tmp_path)[0]
    with warnings.catch_warnings(action="ignore"):
        run.judge(**change)
    run.delete_retired(also=["tables/ranking.csv"])
    assert run.comparison().metric == "recall"


STORES = sorted(path.parent.relative_to(DATA) for path in DATA.glob("format_*/**/run.json"))


@pytest.mark.filterwarnings("ignore::cod_lib.core.errors.InputWarning")
@pytest.mark.parametrize("folder", STORES, ids=str)
def test_every_store_gives_a_report_and_is_left_as_it_was(folder, tmp_path, blank_pictures):
    run = opened(folder, tmp_path)[0]
    page = run.comparison().report(tmp_path / "page.html").read_text()
    assert "Which model is best?" in page
    assert all(model in page for model in run.record["parameters"]["algorithms"])
    assert (run.folder / "run.json").read_bytes() == (DATA / folder / "run.json").read_bytes()
