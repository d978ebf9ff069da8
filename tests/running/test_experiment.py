import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from cod_lib import InputError, load_task, make_algorithm
from cod_lib.run import Run
from cod_lib.running import cross_validate
from tests.builders import toy_task


@pytest.fixture(scope="module")
def iris():
    return load_task("iris")


def run_in(folder, tasks, algorithms, **settings):
    if not isinstance(algorithms, dict):
        algorithms = {marker: make_algorithm(marker) for marker in algorithms}
    run = Run(folder)
    run.save_tasks(tasks)
    settings = {"repeats": 1, "folds": 3, "jobs": 1, **settings}
    experiment = cross_validate(run.tasks(), algorithms, run.store, **settings)
    run.save_experiment(experiment)
    return run, experiment


def stored(run, pattern, *names):
    return run.store.read(next(run.store.folder.glob(pattern)), *names)


def test_predictions_are_those_of_a_plain_loop(tmp_path):
    task = load_task("sthear")
    run, _ = run_in(tmp_path, [task], ["NB", "wJ48"], repeats=2)
    table = run.held_out()["sthear"].table(repeat=1)
    for fold in range(3):
        test = table.index.get_level_values("fold") == fold
        for marker in table:
            hypothesis = make_algorithm(marker).fit(task.X[~test], task.y[~test])
            assert table.loc[test, marker].tolist() == hypothesis.predict(task.X[test]).tolist()


def test_only_what_is_missing_is_computed(tmp_path, iris):
    def computed(*arguments, **settings):
        return run_in(tmp_path, *arguments, **settings)[1].fits_computed

    assert computed([iris], ["NB", "NBi"]) == 6
    assert computed([iris], ["NBi", "NB"]) == 0
    assert computed([iris], ["NB", "NBi", "NBs"]) == 3
    assert computed([iris], ["NB", "NBi"], repeats=2) == 6
    assert computed([iris, load_task("wine")], ["NB", "NBi"]) == 6
    assert computed([iris], ["NB", "NBi"], seed=1) == 6
    assert computed([iris], ["NB", "NBi"], folds=4) == 8
    assert computed([iris], {"NB": make_algorithm("NB"), "NBi": make_algorithm("w1NN")}) == 3
    assert computed([type(iris)("iris", iris.X + 1, iris.y)], ["NB", "NBi"]) == 6


def test_results_depend_on_neither_the_workers_nor_the_company(tmp_path, iris):
    guess = DummyClassifier(strategy="uniform")
    alone, _ = run_in(tmp_path / "a", [iris], {"guess": guess, "MLP": make_algorithm("MLP")})
    algorithms = {"NB": make_algorithm("NB"), "MLP": make_algorithm("MLP"), "guess": guess}
    among, _ = run_in(tmp_path / "b", [load_task("wine"), iris], algorithms, jobs=2, repeats=2)
    for pattern in ("iris/guess/0-*", "iris/MLP/0-*"):
        fields = (pattern, "predicted", "scores")
        np.testing.assert_equal(stored(alone, *fields), stored(among, *fields))
    first, second = (stored(among, f"iris/guess/{r}-*", "predicted")[0] for r in (0, 1))
    assert np.mean(first != second) > 0.5


def test_a_failing_learner_is_named_and_left_out_everywhere(tmp_path, iris):
    algorithms = {"NB": GaussianNB(), "greedy": KNeighborsClassifier(50), "svm": LinearSVC()}
    run, experiment = run_in(tmp_path, [iris, toy_task("ab" * 6)], algorithms)
    (failure,) = run.record["failures"]
    assert (failure["task"], failure["algorithm"]) == ("toy", "greedy")
    assert "n_neighbors" in failure["error"]
    assert experiment.fits_computed == 15
    assert not (run.store.folder / "toy" / "greedy").exists()
    assert [task.algorithms for task in run.held_out().values()] == [["NB", "svm"]] * 2


def test_a_task_on_which_all_fail_costs_only_that_task(tmp_path, iris):
    algorithms = {"a": KNeighborsClassifier(50), "b": KNeighborsClassifier(60)}
    run, _ = run_in(tmp_path, [iris, toy_task("ab" * 6)], algorithms)
    assert list(run.held_out()) == ["iris"]


@pytest.mark.parametrize("estimator", [make_algorithm("NB"), GaussianNB()])
def test_scores_stay_under_their_class_when_a_fold_never_saw_one(tmp_path, estimator):
    task = toy_task("a" + "c" * 6 + "b" * 5)
    task = type(task)("toy", task.X, task.y.cat.reorder_categories(["c", "a", "b"]))
    run, _ = run_in(tmp_path, [task], {"it": estimator}, folds=10)
    classes, scores = stored(run, "toy/it/*", "classes", "scores")
    assert classes.tolist() == ["c", "a", "b"]
    assert scores[0, 1] == 0
    assert scores[[0, 3, 11]].argmax(axis=1).tolist() == [0, 0, 2]


def test_a_truncated_result_is_noticed_and_made_again(tmp_path, iris):
    run, _ = run_in(tmp_path, [iris], ["NB", "NBi"])
    file = next(run.store.folder.glob("iris/NB/*"))
    whole = file.read_bytes()
    file.write_bytes(whole[:-30])
    with pytest.raises(InputError, match="damaged"):
        run.held_out()
    assert run_in(tmp_path, [iris], ["NB", "NBi"])[1].fits_computed == 3
    assert file.read_bytes() == whole


def test_names_cannot_lead_out_of_the_folder(tmp_path):
    algorithms = {"../x": GaussianNB(), ".._x": DummyClassifier()}
    run, _ = run_in(tmp_path / "out", [toy_task("aaabbb", "../../t")], algorithms)
    assert run.held_out()["../../t"].algorithms == list(algorithms)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list(run.store.folder.glob("*/*/*.npz"))) == 2
