import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.dummy import DummyClassifier

from cod_lib import InputError, compare, compare_predictions, paper, suggest
from cod_lib.algorithms import CATALOGUE
from cod_lib.cli import main
from cod_lib.experiment.run import Run
from cod_lib.toolkit import what_next
from cod_lib.toolkit.what_next.suggestions import PastResults, arcsine, forecast, shipped_results
from tests.builders import DATA, ROOT, square

STORED = DATA / "format_1"


def two_camps(tasks=20):
    """a, b and c answer alike, as do d, e and f; each task favours one camp."""
    random = np.random.default_rng(0)
    camp = np.repeat([1, -1], 3)
    favour = np.resize([1, -1], tasks)[:, None] * random.uniform(0.01, 0.1, (tasks, 1))
    accuracies = 0.8 + favour * camp + random.normal(0, 0.003, (tasks, 6))
    cod = square(squareform(pdist(camp[:, None] * 0.1)) + 0.05 * (1 - np.eye(6)))
    return pd.DataFrame(accuracies, [f"t{n}" for n in range(tasks)], cod.columns), cod


def test_a_surprise_carries_over_to_neighbours():
    table = forecast(pd.Series({"a": 0.9, "d": 0.7}), PastResults(*two_camps()))
    expected = table["expected_accuracy"].sort_index()
    assert list(expected) == pytest.approx([0.9] * 3 + [0.7] * 3, abs=0.01)
    assert set(table.index[:3]) == set("abc")


def test_the_forecast_is_the_mean_of_a_gaussian_process_on_cod():
    past, tried = shipped_results(), pd.Series({"NB": 0.7, "RF": 0.9, "SVC": 0.8})
    centring, at = np.eye(26) - 1 / 26, past.cod.index.get_indexer(tried.index)
    covariance = 1e5 - centring @ past.cod.to_numpy() ** 2 @ centring / 2  # any level is possible
    usual = past.scores.mean(axis=0)
    pull = np.linalg.solve(covariance[np.ix_(at, at)], arcsine(tried.to_numpy()) - usual[at])
    expected = forecast(tried, past).loc[past.cod.index, "expected_accuracy"]
    np.testing.assert_allclose(expected, np.sin(usual + covariance[:, at] @ pull) ** 2, atol=1e-5)


def test_a_range_is_narrow_beside_a_try_and_the_chance_is_a_count_of_past_tasks():
    accuracies, cod = two_camps()
    table = forecast(pd.Series({"a": 0.8}), PastResults(accuracies, cod))
    widths = table["high"] - table["low"]
    assert widths["b"] < widths["e"] / 10
    assert table.loc["b", "chance_better"] == (accuracies["b"] > accuracies["a"]).mean()


def test_identical_tries_count_once():
    accuracies, cod = two_camps()
    names = list("aacdef")
    past = PastResults(
        accuracies[names].set_axis(cod.index, axis=1), square(cod.loc[names, names].values)
    )
    twice, once = ({"a": 0.9, "b": 0.9, "d": 0.7}, {"a": 0.9, "d": 0.7})
    pd.testing.assert_frame_equal(
        *(forecast(pd.Series(tried), past).sort_index() for tried in (twice, once))
    )


def test_the_ranges_hold_four_in_five_on_hidden_tasks_and_coverage_sees_when_they_do_not():
    past = shipped_results()
    tasks = past.accuracies.index
    by_task = dict.fromkeys(tasks, past.cod)
    cases = list(what_next.leave_one_task_out(past.accuracies, by_task, paper.duplicates(tasks)))
    assert 0.8 < what_next.coverage(cases) < 0.95  # they are as wide as harder collections need
    assert what_next.coverage([(task, truth[::-1], known) for task, truth, known in cases]) < 0.8


def test_nothing_of_a_hidden_task_or_its_duplicate_reaches_the_past_results():
    accuracies, cod = two_camps(5)
    by_task = {task: cod * (np.nan if task in ("t0", "t1") else 1) for task in accuracies.index}
    for task, _, past_results in list(
        what_next.leave_one_task_out(accuracies, by_task, {"t1": "t0"})
    )[:2]:
        assert list(past_results.accuracies.index) == ["t2", "t3", "t4"], task
        assert past_results.cod.notna().all(axis=None)


def test_regret_on_a_case_worked_by_hand():
    accuracies, cod = two_camps(6)
    # f ranks first, then e, ...
    past_results = PastResults(accuracies * 0 + np.arange(6) / 10, cod)
    table = what_next.regrets([("t", np.array([0.9, 0.5, 0.5, 0.5, 0.8, 0.6]), past_results)])
    # From a: 0. From e or f the next try leaves 0.8, and from b, c or d it leaves 0.6.
    assert table.loc[("By mean rank", "t"), [1, 2, 5]].tolist() == pytest.approx(
        [1.1 / 6, 0.5 / 6, 0]
    )


def test_a_strategy_of_ones_own_sees_only_the_tries():
    def last_untried(tried, past):
        assert tried.to_dict().items() <= dict(zip("abcdef", truth, strict=True)).items()
        return past.cod.index.difference(tried.index)[-1]

    truth = np.array([0.9, 0.5, 0.5, 0.5, 0.8, 0.6])
    cases = [("t", truth, PastResults(*two_camps()))]
    table = what_next.regrets(cases, 7, {"mine": last_untried})
    assert table.loc[("mine", "t"), [1, 2, 7]].tolist() == pytest.approx([1.1 / 6, 0.5 / 6, 0])
    with pytest.raises(InputError, match="keep that strategy"):
        what_next.summarise_regrets(table, {})
    for wrong in (lambda tried, past: tried.idxmax(), lambda tried, past: past.mean_rank):
        with pytest.raises(InputError, match="one untried algorithm"):
            what_next.regrets(cases, 3, {"mine": wrong})


def test_savings_and_their_intervals_on_a_case_worked_by_hand():
    table = pd.DataFrame(
        {
            ("By mean rank", "s"): [6, 3, 3, 1],  # early: 4
            ("By mean rank", "t"): [3, 2, 1, 0],  # 2
            ("mine", "s"): [2, 1, 0, 0],  # 1
            ("mine", "t"): [3, 3, 3, 2],  # 3
        },
        index=[1, 2, 3, 4],
    ).T.rename_axis(["strategy", "task"])
    summary = what_next.summarise_regrets(table, {})
    assert summary.loc["mine", [1, 2, 3, 4]].tolist() == [2.5, 2, 1.5, 1]
    assert summary.loc["mine", ["early", "saving"]].tolist() == pytest.approx([2, 1 / 3])
    assert summary.loc["By mean rank", ["early", "saving"]].tolist() == [3, 0]
    assert summary.filter(regex="_low|_high").isna().all(axis=None)  # two tasks are too few
    copies = {f"{task}{copy}": task for task in "st" for copy in range(3)}
    six = pd.concat(
        {name: table.xs(task, level="task") for name, task in copies.items()}, names=["task"]
    ).swaplevel()
    assert what_next.summarise_regrets(six, {}).loc["By mean rank", "saving":].tolist() == [0, 0, 0]
    assert what_next.summarise_regrets(six, copies)["early_low"].isna().all()


def test_an_interval_is_as_wide_as_students():
    early = np.random.default_rng(0).uniform(0, 1, 400)
    index = pd.MultiIndex.from_product([["By mean rank"], range(400)], names=["strategy", "task"])
    table = pd.DataFrame(dict.fromkeys([1, 2, 3], early), index)
    low, high = what_next.summarise_regrets(table, {}).iloc[0][["early_low", "early_high"]]
    assert high - low == pytest.approx(2 * 1.96 * early.std() / 20, rel=0.07)


def test_suggest_ranks_the_untried_and_understands_percent():
    table = suggest({"MLP": 0.91, "DTe": 0.78})
    assert sorted(table.index) == sorted(set(CATALOGUE) - {"MLP", "DTe"})
    assert (
        (table["low"] < table["expected_accuracy"]) & (table["expected_accuracy"] < table["high"])
    ).all()
    assert table["expected_accuracy"].is_monotonic_decreasing
    assert table.loc["DTg", "expected_accuracy"] < 0.83 < table.loc["wLgstc", "expected_accuracy"]
    pd.testing.assert_frame_equal(table, suggest({"mlp": 91, "DTe": 78}))
    assert sorted(suggest({"NB": 1}, ["NB", "RF", "wJ48"]).index) == ["RF", "wJ48"]


@pytest.mark.parametrize("tried", [{}, {"NB": 0.8}, {"NB": 0.8, "RF": 0.95}])
def test_no_forecast_is_below_the_baseline(tried):
    assert suggest(tried)["expected_accuracy"].min() < 0.9
    assert suggest(tried, baseline=94.8).loc[:, :"high"].min().min() == pytest.approx(0.948)


def test_a_try_below_the_baseline_counts_as_it():
    pd.testing.assert_frame_equal(*(suggest({"NB": a}, baseline=0.948) for a in (0.6, 0.948)))
    with pytest.raises(InputError, match="baseline=-1 is no accuracy"):
        suggest(baseline=-1)


def test_being_erratic_is_no_reason_to_be_tried():
    assert not {"NBs", "wSMOr"} & set(suggest({"RF": 0.8, "NB": 0.9}).index[:5])


def test_the_starting_list_spans_families():
    assert len({CATALOGUE[marker].family for marker in suggest({}).index[:5]}) >= 3


@pytest.mark.parametrize(
    ("tried", "words"),
    [
        ({"MPL": 0.9}, "Did you mean MLP"),
        ({"NB": 101}, "no accuracy"),
        ({"NB": np.nan}, "no accuracy"),
    ],
)
def test_a_mistake_is_named(tried, words):
    with pytest.raises(InputError, match=words):
        suggest(tried)


def test_the_command_reads_a_run_as_if_its_accuracies_were_typed(capsys):
    assert main(["next", "--run", str(STORED), "--top", "3"]) == 0
    from_run = capsys.readouterr().out
    errors = pd.read_csv(STORED / "tables" / "error_rates.csv", index_col=0).iloc[0]
    assert (
        main(
            ["next", "--top", "3", "--tried", *(f"{m}={100 - 100 * e}%" for m, e in errors.items())]
        )
        == 0
    )
    assert capsys.readouterr().out == from_run
    assert len(from_run.splitlines()) >= 4
    assert main(["next", "--tried", "MLP"]) == 2


@pytest.fixture(scope="module")
def lopsided(tmp_path_factory):
    """A run on noise, where always saying no gets 95% and the nearest neighbour less."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("xyz"))
    table["class"] = ["yes"] * 10 + ["no"] * 190
    out = tmp_path_factory.mktemp("lopsided")
    models = {"w1NN": "w1NN", "mine": DummyClassifier(), "RF": DummyClassifier()}
    result = compare(table, models, repeats=1, jobs=1, out=out)
    assert result.error_rates["w1NN"].item() > 0.06
    Run(out).save_table("error_rates", result.error_rates)
    return out


def test_the_command_names_what_it_ignored_and_heeds_the_base_rate(lopsided, capsys):
    assert main(["next", "--run", str(lopsided), "--top", "26"]) == 0
    out, err = capsys.readouterr()
    assert err.endswith("only the catalogue's own: mine (95.0%), RF (95.0%)\n")
    assert "commonest class gets 95.0%" in out
    rows = [line.replace("%", "").split() for line in out.splitlines()[1:26]]
    assert min(float(row[1]) for row in rows) == 95


def test_without_predictions_the_base_rate_is_found_or_said_to_be_unknown(
    lopsided, tmp_path, capsys
):
    assert main(["next", "--run", str(ROOT / "results/paper"), "--task", "ann"]) == 0
    assert "commonest class gets 92.6%" in capsys.readouterr().out
    out = shutil.copytree(lopsided, tmp_path / "run", ignore=shutil.ignore_patterns("predictions"))
    assert main(["next", "--run", str(out)]) == 0
    assert "commonest class is unknown" in capsys.readouterr().err


def test_with_no_model_that_it_knows_the_command_forecasts_nothing(tmp_path, capsys):
    answers = pd.DataFrame({"a": [0, 0, 0, 1, 0], "RF": [0, 0, 1, 1, 0]})
    Run(tmp_path).save_predictions(compare_predictions(answers, [0, 0, 0, 0, 1]).held_out)
    assert main(["next", "--run", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert "a (60.0%), RF (40.0%)" in err
    assert "\nET " in out
    assert re.findall(r"\d+\.\d%", out) == ["80.0%"]  # the base rate


def test_a_regression_run_is_refused(tmp_path, capsys):
    table = pd.DataFrame({"RF": [1.5, 2.5], "NB": [1.0, 3.5]})
    Run(tmp_path).save_predictions(compare_predictions(table, [1, 3], regression=True).held_out)
    assert main(["next", "--run", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert "holds a regression task" in err
