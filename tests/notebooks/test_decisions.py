"""Does the report lead to the right decision, where accuracy or shuffling points the wrong way?"""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.dummy import DummyClassifier

from cod_lib import compare, compare_predictions
from cod_lib.cli.notebook_files import packaged_notebooks
from cod_lib.core.errors import InputError
from cod_lib.experiment import Run
from tests.builders import copy_notebooks


def run_on(table, folder):
    """The arguments that start a run on this table."""
    table.to_csv(folder / "table.csv", index=False)
    return ["run", "--tasks", str(folder / "table.csv"), "--out", str(folder / "out")]


def read_answers(folder):
    """The first screen's answers by question."""
    page = (folder / "out" / "report.html").read_text()
    soup = BeautifulSoup(page, "html.parser")
    answers = {dt.text: dt.find_next("dd").text for dt in soup.select("dt")}
    rows = [[cell.text for cell in row.select("td, th")] for row in soup.select("#models tr")]
    models = pd.DataFrame(rows[1:], columns=rows[0]).set_index("Model")
    return answers | {"header": soup.header.text, "models": models, "all": soup.text}


def test_on_loans_the_only_useful_model_wins(tmp_path, command, blank_pictures):
    random = np.random.default_rng(0)
    debt = random.normal(size=2000)
    defaults = random.random(2000) < 1 / (1 + np.exp(3.4 - debt))
    loans = pd.DataFrame({"debt": debt, "outcome": np.where(defaults, "default", "repaid")})
    models = ["wJ48", "sklearn.dummy.DummyClassifier", "useful=LR(class_weight=balanced)"]
    few = copy_notebooks(tmp_path / "few", 1, 2, 3, 8)
    flags = ["--algorithms", *models, "--repeats", "1", "--jobs", "1", "--notebooks", str(few)]
    done = command("cod", *run_on(loans, tmp_path), *flags)
    assert done.returncode == 0, done.stderr
    answers = read_answers(tmp_path)
    tables = tmp_path / "out" / "tables"
    assert pd.read_csv(tables / "error_rates.csv", index_col=0).iloc[0].idxmax() == "useful"
    assert "Use useful. It has AUC" in answers["Which model is best?"]
    assert "because always saying “repaid” is right in 9" in answers["all"]
    assert "only one class, whatever the case: wJ48 and DummyClassifier" in answers["Beware"]
    assert pd.read_csv(tables / "ranking.csv")["algorithm"][0] == "useful"
    assert set(pd.read_csv(tables / "t_tests.csv")["metric"]) == {"auc"}
    assert "2,000 cases and 1 input column. The target, “outcome”, has 2" in answers["header"]
    finds = answers["models"]["Recall of “default”"]
    assert (int(finds["useful"][:-1]) > 50, finds["wJ48"]) == (True, "0%")
    assert "on 0.0% of the cases (95% CI 0.0% to 0.2%)" in answers["Which are most alike?"]
    assert answers["models"].at["useful", "What it is"] == "LogisticRegression"
    assert answers["models"].at["wJ48", "Time to fit"].endswith("s")
    assert "Which model is best? Use useful. It has AUC" in done.stdout
    times = pd.read_csv(tables / "times.csv")
    assert list(times) == ["task", "algorithm", "fit_seconds", "predict_seconds"]
    assert (times.iloc[:, 2:] > 0).sum().tolist() == [3, 3]


@pytest.fixture
def weather():
    """Each day has its own readings and weather, so there is nothing to learn but the day."""
    random = np.random.default_rng(0)
    readings = np.repeat(random.normal(size=(80, 2)), 24, axis=0) + random.normal(
        0, 0.02, (1920, 2)
    )
    table = pd.DataFrame(readings, columns=["pressure", "humidity"])
    table["time"] = pd.date_range("2024-03-01", periods=1920, freq="h")
    return table.assign(sky=np.repeat(np.where(np.arange(80) % 10 < 3, "rain", "dry"), 24))


def test_on_weather_shuffled_folds_are_refused(weather, in_process):
    """The spells of rain are too short to show as a drift."""
    with pytest.raises(InputError, match="`date='time'`"):
        compare(weather, ["w1NN", DummyClassifier()], repeats=1)


def test_and_forward_in_time_nothing_beats_always_saying_dry(weather, command, tmp_path):
    flags = ["--algorithms", "w1NN", "DTg", "--date", "time", "--jobs", "1"]
    done = command("cod", *run_on(weather, tmp_path), *flags)
    assert done.returncode == 0, done.stderr
    answers = read_answers(tmp_path)
    assert "blocks of time by “time”" in answers["header"]
    assert "No model clearly beats always saying “dry”" in answers["Which model is best?"]
    assert "Beware" not in answers
    assert pd.read_csv(tmp_path / "out" / "tables" / "ranking.csv")["algorithm"][0] == "baseline"
    assert "Block of time" in (tmp_path / "out/figures/score_over_time.svg").read_text()


def test_the_price_of_a_miss_decides_between_models_with_the_same_auc(
    command, tmp_path, blank_pictures
):
    """One is sure of half of the positives, and the other of half of the negatives."""
    truth, is_sure = np.arange(400) % 2, np.arange(400) % 4 < 2
    said = {"truth": truth, "finds": np.where(is_sure & (truth == 1), 0.9, 0.3)}
    said["clears"] = np.where(is_sure & (truth == 0), 0.1, 0.7)
    run = Run(tmp_path / "out")
    run.save_predictions(compare_predictions(pd.DataFrame(said), probabilities=True).held_out)
    notebook = packaged_notebooks() / "08_model_quality.ipynb"
    options = ["-p", "out", run.folder, "-p", "miss_cost", 10, "-p", "positive", 1]
    assert command("papermill", notebook, tmp_path / "done.ipynb", *options).returncode == 0
    costs = run.read_table("costs")
    assert costs["cost"].to_dict() == {"clears": 0.25, "finds": 0.5, "baseline": 0.5}
    assert costs["tied"].tolist() == [True, False, False]
    assert costs["threshold"].iloc[0] == pytest.approx(0.4)  # halfway between its two scores
    assert run.read_table("times") is None


def test_on_houses_the_report_speaks_of_prices_and_never_of_percent_distances(command, tmp_path):
    random = np.random.default_rng(0)
    houses = pd.DataFrame({"area": random.normal(90, 20, 200), "town": list("abcd") * 50})
    houses["price"] = 3000 * houses["area"] + random.normal(0, 25_000, 200)
    flags = ["--target", "price", "--regression", "--algorithms", "OLS", "r1NN", "rCART"]
    flags.append("--everything")
    done = command("cod", *run_on(houses, tmp_path), *flags, "--repeats", "1", "--jobs", "1")
    assert done.returncode == 0, done.stderr
    answers = read_answers(tmp_path)
    assert re.search(
        r"Use OLS. It has RMSE 2\d,\d00 .*units of price", answers["Which model is best?"]
    )
    assert "units of price" in answers["Which are most alike?"]
    figures = {path.stem: path.read_text() for path in tmp_path.glob("out/figures/*.svg")}
    assert {"boxplots", "residuals", "figure7_map", "bounds", "blend"} < set(figures)
    assert [name for name, text in figures.items() if re.search(r"COD|[( ]%\)", text)] == []
    assert pd.read_csv(tmp_path / "out" / "tables" / "bound_checks.csv")["violations"].sum() == 0
    for notebook in tmp_path.glob("out/notebooks/*"):
        assert "They differ.**" not in notebook.read_text()
