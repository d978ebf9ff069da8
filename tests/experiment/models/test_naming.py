import pytest
from sklearn.naive_bayes import GaussianNB

from cod_lib import InputError, load_task, make_algorithm
from cod_lib.algorithms import MODERN
from cod_lib.experiment.models.naming import describe_algorithms, make_algorithms
from tests.builders import COLIC


def test_markers_paths_and_names():
    models = make_algorithms(
        "wj48 w5nn(n_neighbors=3) sklearn.svm:SVC(C=10, kernel=linear) "
        "both=sklearn.pipeline.make_pipeline(sklearn.decomposition.PCA(2), NB())"
    )
    assert list(models) == ["wJ48", "w5NN(n_neighbors=3)", "SVC(C=10, kernel=linear)", "both"]
    assert models["w5NN(n_neighbors=3)"].n_neighbors == 3
    assert models["SVC(C=10, kernel=linear)"].kernel == "linear"
    assert models["both"][0].n_components == 2


def test_one_word_selects_a_set():
    assert [len(make_algorithms(word)) for word in ("paper", "modern", "all")] == [17, 9, 26]


def test_a_sweep_is_a_model_per_setting():
    models = make_algorithms("NB", "RF(max_depth=[2, None], n_estimators=5)")
    assert list(models)[1:] == [f"RF(max_depth={depth}, n_estimators=5)" for depth in (2, None)]
    assert [model[-1].max_depth for model in list(models.values())[1:]] == [2, None]


def test_a_namesake_is_not_the_papers_algorithm():
    table = describe_algorithms(make_algorithms({"NB": GaussianNB(), "wJ48": "wJ48"}))
    assert table["follows"].tolist() == ["your settings", "Weka's J48"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pathlib.Path('made')", "not a scikit-learn estimator"),
        ("sklearn.svm.SVC(C=open('made', 'w'))", "Unknown algorithm 'open'"),
        ("sklearn.svm.SVC(C=1+1)", "Cannot read"),
        ("sklearn.svm.SVC(c=1)", "unexpected keyword"),
        ("sklearn.svm.SVX", "Cannot import"),
        ("collections.Counter", "must inherit from sklearn.base.BaseEstimator"),
        ("sklearn.svm.SVR", "regressor"),
        ("sklearn.decomposition.PCA", "classifier object"),
        ("w5NN(n_neighbours=3)", "Did you mean n_neighbors"),
        ("m=NB m=NBi", "Two different models"),
    ],
)
def test_a_bad_model_is_explained_and_nothing_is_evaluated(text, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=words):
        make_algorithms(text)
    assert not (tmp_path / "made").exists()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("marker", MODERN)
def test_todays_algorithms_take_a_task_as_it_is(marker):
    task = load_task(COLIC)
    model = make_algorithm(marker).fit(task.X, task.y)
    assert model.score(task.X, task.y) > task.y.value_counts(normalize=True).max()
