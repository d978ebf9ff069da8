import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from cod_lib import InputError, advice, suggest
from cod_lib.advice.model import Experience, cod_prior
from cod_lib.catalogue import CATALOGUE
from cod_lib.cli import main
from tests.builders import square


def two_camps(tasks=20):
    """a, b and c answer alike, as do d, e and f; each task favours one camp."""
    random = np.random.default_rng(0)
    camp = np.repeat([1, -1], 3)
    favour = np.resize([1, -1], tasks)[:, None] * random.uniform(0.01, 0.1, (tasks, 1))
    accuracies = 0.8 + favour * camp + random.normal(0, 0.003, (tasks, 6))
    cod = square(squareform(pdist(camp[:, None] * 0.1)) + 0.05 * (1 - np.eye(6)))
    return pd.DataFrame(accuracies, [f"t{n}" for n in range(tasks)], cod.columns), cod


def test_a_surprise_carries_over_to_neighbours():
    prior, tries = cod_prior(Experience(*two_camps())), ([0, 3], np.array([0.9, 0.7]))
    (expected,) = prior.given(*tries).accuracy(0.5)
    assert expected == pytest.approx([0.9] * 3 + [0.7] * 3, abs=0.035)
    assert prior.promise(*tries)[1] > 10 * prior.promise(*tries)[4]


def test_tries_that_lie_close_narrow_the_ranges():
    prior = cod_prior(Experience(*two_camps()))
    close, apart = ([0.8, 0.801, 0.8, 0.799], [0.9, 0.86, 0.7, 0.74])
    widths = [
        np.ptp(prior.given([0, 1, 3, 4], np.array(seen)).accuracy(0.1, 0.9)[:, 2])
        for seen in (close, apart)
    ]
    assert widths[0] < 0.7 * widths[1]


def test_the_expected_improvement_is_what_sampling_gives():
    prior = cod_prior(Experience(*two_camps()))
    belief, random = prior.given([0], np.array([0.8])), np.random.default_rng(0)
    spread = random.choice(len(belief.weights), 200_000, p=belief.weights)
    gains = random.normal(belief.mean[spread], belief.deviation[spread]) - prior.to_score(0.8)
    np.testing.assert_allclose(
        belief.excess_over(prior.to_score(0.8)), gains.clip(min=0).mean(axis=0), rtol=0.03
    )


def test_nothing_of_a_hidden_task_or_its_twin_reaches_the_experience():
    accuracies, cod = two_camps(5)
    by_task = {task: cod * (np.nan if task in ("t0", "t1") else 1) for task in accuracies.index}
    for task, _, experience in list(advice.leave_out(accuracies, by_task, {"t1": "t0"}))[:2]:
        assert list(experience.accuracies.index) == ["t2", "t3", "t4"], task
        assert experience.cod.notna().all(axis=None)


def test_regret_on_a_case_worked_by_hand():
    accuracies, cod = two_camps(6)
    experience = Experience(accuracies * 0 + np.arange(6) / 10, cod)  # f ranks first, then e, ...
    table = advice.regrets([("t", np.array([0.9, 0.5, 0.5, 0.5, 0.8, 0.6]), experience)])
    # From a: 0. From e or f the next try leaves 0.8, and from b, c or d it leaves 0.6.
    assert table.loc[("By mean rank", "t"), [1, 2, 5]].tolist() == pytest.approx(
        [1.1 / 6, 0.5 / 6, 0]
    )


def test_suggest_ranks_the_untried_and_understands_percent():
    table = suggest({"MLP": 0.91, "DTe": 0.78})
    assert sorted(table.index) == sorted(set(CATALOGUE) - {"MLP", "DTe"})
    assert (
        (table["low"] < table["expected_accuracy"]) & (table["expected_accuracy"] < table["high"])
    ).all()
    assert table.loc["DTg", "expected_accuracy"] < 0.83 < table.loc["wLgstc", "expected_accuracy"]
    pd.testing.assert_frame_equal(table, suggest({"mlp": 91, "DTe": 78}))
    assert sorted(suggest({"NB": 1}, ["NB", "RF", "wJ48"]).index) == ["RF", "wJ48"]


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
    from tests.test_release import STORED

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
