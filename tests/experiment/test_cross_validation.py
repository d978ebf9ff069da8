import os
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from cod_lib import InputError, load_task, make_algorithm
from cod_lib.experiment import cross_validation, run_experiment
from cod_lib.experiment.fitting import progress
from cod_lib.experiment.models.naming import make_algorithms
from cod_lib.experiment.run import Run
from tests.builders import toy_task


@pytest.fixture(scope="module")
def iris():
    return load_task("iris")


def run_in(folder, tasks, algorithms, **settings):
    run = Run(folder)
    run.save_tasks(tasks)
    settings = {"repeats": 1, "folds": 3, "jobs": 1, "training_scores": "none", **settings}
    return run, run_experiment(run, run.tasks(), make_algorithms(algorithms), **settings)


def test_predictions_and_training_scores_are_those_of_a_plain_loop(tmp_path, in_process):
    task = load_task("sthear")
    run, _ = run_in(tmp_path, [task], ["NB", "wJ48"], training_scores="all")
    table, training = run.held_out()["sthear"].table(), run.stored("sthear", "training_accuracy")
    for fold in range(3):
        test = table.index.get_level_values("fold") == fold
        for marker in table:
            model = make_algorithm(marker).fit(task.X[~test], task.y[~test])
            assert table.loc[test, marker].tolist() == model.predict(task.X[test]).tolist()
            assert training[marker][fold] == model.score(task.X[~test], task.y[~test])


def test_only_what_is_missing_is_computed(tmp_path, iris, in_process):
    def computed(*arguments, **settings):
        return run_in(tmp_path, *arguments, **settings)[1].fits_computed

    assert computed([iris], ["NB", "NBi"]) == 6
    assert computed([iris], ["NBi", "NB"]) == 0
    assert computed([iris], ["NB", "NBi", "NBs"]) == 3
    assert computed([iris], ["NB", "NBi"], repeats=2) == 6
    assert computed([iris], ["NB", "NBi"], repeats=2, training_scores="all") == 6
    assert computed([iris, load_task("wine")], ["NB", "NBi"]) == 6
    assert computed([iris], ["NB", "NBi"], seed=1) == 6
    assert computed([iris], ["NB", "NBi"], folds=4) == 8
    assert computed([iris], ["NB", "NBi=w1NN"]) == 3
    assert computed([replace(iris, X=iris.X + 1)], ["NB", "NBi"]) == 6
    assert computed([replace(iris, groups=pd.Series(np.arange(150) // 2, name="g"))], ["NB"]) == 3


def test_results_depend_on_neither_the_workers_nor_the_other_jobs(tmp_path, iris):
    some = {"guess": DummyClassifier(strategy="uniform"), "MLP": "MLP"}
    alone, _ = run_in(tmp_path / "a", [iris], some)
    among, _ = run_in(
        tmp_path / "b", [load_task("wine"), iris], {"NB": "NB", **some}, jobs=2, repeats=2
    )
    for file in alone.store.folder.glob("*/*/*.npz"):
        assert (
            file.read_bytes()
            == (among.store.folder / file.relative_to(alone.store.folder)).read_bytes()
        )
    first, second = (
        among.held_out()["iris"].table(repeat)["guess"].to_numpy() for repeat in (0, 1)
    )
    assert np.mean(first != second) > 0.5


def test_a_setting_that_changes_nothing_is_at_distance_0(tmp_path, iris, in_process):
    models = make_algorithms([], "sklearn.dummy.DummyClassifier(strategy=uniform, constant=[1, 2])")
    table = run_in(tmp_path, [iris], models)[0].held_out()["iris"].table()
    assert table.iloc[:, 0].equals(table.iloc[:, 1])


def test_raising_crashing_and_hanging_are_named_and_left_out_everywhere(tmp_path, iris):
    class Faulty(GaussianNB):
        def __init__(self, fault=None):
            super().__init__()
            self.fault = fault

        def fit(self, X, y):
            if len(X) < 20:
                self.fault()
            return super().fit(X, y)

    faults = {"raises": lambda: 1 / 0, "crashes": os.abort, "hangs": lambda: time.sleep(600)}
    algorithms = {"a": GaussianNB(), **{n: Faulty(f) for n, f in faults.items()}, "b": LinearSVC()}
    run, done = run_in(tmp_path, [iris, toy_task("ab" * 6)], algorithms, jobs=2, timeout=8)
    assert run.provenance.failure_summary() == [
        "crashes failed on toy: the worker process died, by a crash or for lack of memory",
        "hangs failed on toy: stopped at the timeout of 8 seconds",
        "raises failed on toy: ZeroDivisionError: division by zero",
    ]
    assert done.fits_computed == 3 * (5 + 2)
    with pytest.warns(UserWarning, match="Left out"):
        assert [task.algorithms for task in run.held_out().values()] == [["a", "b"]] * 2


def test_a_task_on_which_all_fail_costs_only_that_task(tmp_path, iris, in_process):
    algorithms = {"a": KNeighborsClassifier(50), "b": KNeighborsClassifier(60)}
    run, _ = run_in(tmp_path, [iris, toy_task("ab" * 6)], algorithms)
    with pytest.warns(UserWarning, match="Left out: a failed on toy|Left out: b"):
        assert list(run.held_out()) == ["iris"]


@pytest.mark.parametrize("model", [make_algorithm("NB"), GaussianNB(), LinearSVC(C=100)])
def test_scores_stay_under_their_class_when_a_fold_never_saw_one(tmp_path, model, in_process):
    task = toy_task("a" + "c" * 6 + "b" * 5)
    task = replace(task, y=task.y.cat.reorder_categories(["c", "a", "b"]))
    held_out = run_in(tmp_path, [task], {"it": model}, folds=10)[0].held_out()["toy"]
    scores = held_out.scores("it", 0)
    assert held_out.classes == ["c", "a", "b"]
    assert scores[0, 1] == scores.min()
    assert scores[[0, 3, 11]].argmax(axis=1).tolist() == [0, 0, 2]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-30], lambda b: b"", lambda b: b[:90] + b"xx" + b[92:]]
)
def test_a_damaged_result_is_noticed_and_made_again(tmp_path, iris, in_process, damage):
    run, _ = run_in(tmp_path, [iris], ["NB", "NBi"])
    file = next(run.store.folder.glob("iris/NB/*.npz"))
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    with pytest.raises(InputError, match="damaged"):
        run.held_out()
    assert run_in(tmp_path, [iris], ["NB", "NBi"])[1].fits_computed == 3
    assert file.read_bytes() == whole


def test_names_cannot_lead_out_of_the_folder(tmp_path, in_process):
    algorithms = {"../x": GaussianNB(), ".._x": DummyClassifier()}
    run, _ = run_in(tmp_path / "out", [toy_task("aaabbb", "../../t")], algorithms)
    assert run.held_out()["../../t"].algorithms == list(algorithms)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list(run.store.folder.glob("*/*/*.npz"))) == 2


def test_a_run_of_hours_says_so_before_it_starts(tmp_path, monkeypatch, capfd):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(cross_validation, "work_locally", stop)
    X = pd.DataFrame(np.zeros((200_000, 20))).add_prefix("x")
    task = replace(toy_task("ab" * 100_000), X=X)
    for algorithms, warned in [("NB wJ48", False), ("NB wKStar", True)]:
        with pytest.raises(KeyboardInterrupt):
            run_in(tmp_path, [task], algorithms, repeats=10, folds=10)
        assert ("mostly for wKStar," in capfd.readouterr().err) == warned


def test_a_learners_warnings_are_counted_by_kind_and_kept_with_its_results(
    tmp_path, iris, in_process
):
    models = {"hasty": LogisticRegression(max_iter=2), "NB": "NB"}
    for fits in (12, 0):
        _, done = run_in(tmp_path, [iris], models, repeats=2)
        (kind,) = done.warnings
        assert (done.fits_computed, kind["algorithm"], kind["fits"]) == (fits, "hasty", 6)
        assert kind["warning"].startswith("ConvergenceWarning: lbfgs failed to converge")


def test_the_time_remaining_goes_by_the_cost_of_the_jobs_and_not_their_number(monkeypatch, capfd):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    bar = progress.Progress(fits=40, cost=8)
    clock[0] = 60
    bar.advance(fits=10, cost=6)
    last = capfd.readouterr().err.splitlines()[-1].rstrip()
    assert last == " 75%|############    | 10 of 40 fits in 01:00, 00:20 remaining"
