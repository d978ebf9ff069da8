"""Under default settings, no score may rest on related rows, on the future, or on a leak unseen."""

import ast

import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, compare, load_predictions, load_task
from cod_lib.experiment import assign_folds
from cod_lib.tasks.leaks import refuse_telling_dates, telltale_inputs
from tests.builders import ROOT

CASES = ROOT / "tests" / "data" / "cases"
pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")


def noise(rows=600, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(2), columns=list("abc"))
    return table.assign(ill=random.choice(["no", "yes"], rows))


def bundled(name):
    return pd.concat([load_task(name).X, load_task(name).y], axis=1)


@pytest.mark.parametrize(
    ("file", "words", "most"), [("copies.csv", "copies", 0.8), ("repeated_ids.csv", "_id", 0.6)]
)
def test_related_rows_stay_in_one_fold_and_it_says_so(in_process, file, words, most):
    with pytest.warns(UserWarning, match=f"{words}.* stay in one fold"):
        honest = compare(CASES / file, ["w1NN", "wLgstc"], repeats=1)
    assert honest.ranking["mean"].max() < most
    leaky = compare(CASES / file, ["w1NN", "wLgstc"], repeats=1, groups="none")
    assert leaky.ranking["mean"]["w1NN"] > 0.9


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.astype({"patient_id": "category"}),
        lambda table: table.set_index("patient_id"),
        lambda table: table.rename(columns={"patient_id": "Subject"}),
        lambda table: table.rename(columns={"patient_id": "patient_nbr"}),
        lambda table: table.assign(patient_id=2**60 + table["patient_id"].factorize()[0]),
    ],
)
def test_an_id_is_known_however_it_is_held(change):
    table = pd.read_csv(CASES / "repeated_ids.csv")
    task = load_task(change(table))
    assert list(task.X) == list("abcd")
    assert pd.Series(assign_folds(task)).groupby(table["patient_id"]).nunique().max() == 1


def test_dropping_an_id_does_not_bring_the_leak_back_and_a_split_of_ones_own_is_kept():
    table = pd.read_csv(CASES / "repeated_ids.csv")
    assert load_task(table, drop="patient_id").groups.nunique() == table["patient_id"].nunique()
    task = load_task(table.assign(part=np.arange(600) % 3), target="y", split="part")
    assert task.split.tolist() == [0, 1, 2] * 200


def test_two_ids_that_link_everything_are_a_question():
    table = noise().assign(user_id=np.arange(600) % 50, item_id=np.arange(600) // 12)
    with pytest.raises(InputError, match=r"'user_id' and .*'item_id'.*`groups`"):
        load_task(table, target="ill")


@pytest.mark.parametrize("name", ["led7", "iris"])
@pytest.mark.parametrize("one_hot", [False, True])
def test_rows_that_are_equal_by_chance_are_no_copies(name, one_hot):
    table = bundled(name)
    X = pd.get_dummies(table.iloc[:, :-1]) if one_hot else table.iloc[:, :-1]
    assert table.duplicated().any()
    assert load_task(X.assign(target=table.iloc[:, -1])).groups is None


def test_a_row_that_is_a_third_of_the_table_is_spread_and_hides_no_copies():
    zeros = pd.DataFrame({"a": 0.0, "b": 0.0, "c": 0.0, "ill": "no"}, range(300))
    assert load_task(pd.concat([noise(), zeros])).groups is None
    task = load_task(pd.concat([noise(300), noise(300), zeros], ignore_index=True))
    fold = assign_folds(task)
    assert (fold[:300] == fold[300:600]).all()
    assert len(set(fold[600:])) == 10


def test_oversampling_is_seen_in_a_table_of_few_values_too():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers([12, 30, 8, 3], size=(2000, 4)), columns=list("abcd"))
    table["ill"] = random.random(2000) < 0.2
    assert table.duplicated().sum() > 50
    assert load_task(table).groups is None
    for rare, times in [(table.query("ill"), 3), (table.query("ill").head(4), 400)]:
        assert load_task(pd.concat([table, *[rare] * times])).groups is not None


def test_the_bundled_tasks_keep_the_papers_protocol():
    assert load_task("segm").groups is None
    assert load_task(bundled("segm")).groups is not None


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", None])
@pytest.mark.parametrize(("early", "late"), [(0.2, 0.8), (0.01, 0.2)])
def test_a_date_that_predicts_the_target_stops_the_run(in_process, form, early, late):
    table, days = noise(1000), pd.date_range("2020-01-01", periods=1000)
    table.insert(0, "seen", days.strftime(form) if form else days)
    drifting = np.random.default_rng(1).random(1000) < np.linspace(early, late, 1000)
    refuse_telling_dates(load_task(table))
    table = table.assign(ill=drifting).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"`date='seen'`.*`drop=\['seen'\]`"):
        compare(table, ["NB", "wJ48"])
    for way_out in ({"date": "seen"}, {"drop": "seen"}, {"cv": 3}):
        assert compare(table, ["NB", "wJ48"], repeats=1, folds=2, **way_out).models


def test_a_leak_is_named_in_the_first_answer_and_stays_with_the_folder(in_process, tmp_path):
    result = compare(CASES / "leak.csv", ["NB", "wJ48"], repeats=1, out=tmp_path)
    for own in (result, load_predictions(tmp_path)):
        assert own.verdict.startswith("Check the input “earlier_model_score” first")
        assert "earlier_model_score" in own.findings.answers()[0].answer


def test_what_gives_the_target_away_and_what_only_helps():
    table = noise().assign(price=np.random.default_rng(1).lognormal(size=600))
    table = table.assign(tax=0.2 * table["price"], near=table["price"] + table["a"] / 4)
    assert list(telltale_inputs(load_task(table, "price", regression=True))) == ["tax"]
    table = noise().assign(dose=lambda own: own["a"].where(own["ill"] == "yes"))
    assert list(telltale_inputs(load_task(table, "ill"))) == ["dose"]
    for honest in (bundled("iris"), bundled("breastw"), pd.concat([noise(40)] * 50)):
        assert list(telltale_inputs(load_task(honest))) == []


def test_classes_that_differ_by_a_full_stop_are_a_question_with_its_answer():
    with pytest.raises(InputError, match="capitals or punctuation") as raised:
        load_task(CASES / "dotted.csv")
    rules = ast.literal_eval(str(raised.value).split("`map=")[1].split("`")[0])
    assert load_task(CASES / "dotted.csv", map=rules).y.nunique() == 2
    assert load_task(CASES / "dotted.csv", nominal="grade").y.nunique() == 4


@pytest.mark.parametrize(
    ("file", "words"),
    [("target_first.csv", "'target' or the last, 'sex'"), ("two_headers.csv", "header.*line 2")],
)
def test_a_doubtful_layout_is_named(file, words):
    with pytest.raises(InputError, match=words):
        load_task(CASES / file)
