"""A blend applied to the models' predictions for new cases."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from cod_lib import InputError, compare_predictions, load_predictions
from cod_lib.cli.notebook_files import packaged_notebooks
from cod_lib.experiment import Run
from cod_lib.toolkit.blending import read_new_predictions


@pytest.fixture(scope="module")
def two_classes():
    random = np.random.default_rng(0)
    truth = (random.random(600) < 0.7).astype(int)
    said = {
        name: expit(2 * truth - 1 + random.normal(0, n, 600)) for name, n in [("a", 1), ("b", 2)]
    }
    return pd.DataFrame(said).assign(truth=truth)


def test_single_columns_of_probabilities_give_a_single_column(two_classes):
    found = compare_predictions(two_classes, probabilities=True).blend()
    new = pd.DataFrame({"b": [0.2, 0.9, np.nan], "a": [0.6, 0.7, 0.5], "note": "x"}, list("pqr"))
    assert 0 < found.weights["b"] < 0.5
    expected = new[["a", "b"]] @ found.weights
    pd.testing.assert_series_equal(found.predict(new), expected, check_names=False)
    with pytest.raises(InputError, match="needs the predictions of b"):
        found.predict(new[["a"]])
    with pytest.raises(InputError, match="not labels"):
        found.predict(new.assign(a="yes"))
    voting = replace(found, hard_votes=["b"]).predict(new.assign(b=[0, 1, 1]))
    assert voting.tolist() == pytest.approx(
        list(new.assign(b=[0, 1, 1])[["a", "b"]] @ found.weights)
    )


def test_a_column_per_class_gives_a_column_per_class():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    said = {m: softmax(np.eye(3)[truth] * 2 + random.normal(size=(300, 3)), axis=1) for m in "ab"}
    table = pd.DataFrame({f"{m}:{k}": said[m][:, n] for m in said for n, k in enumerate("xyz")})
    found = compare_predictions(table, np.array(list("xyz"))[truth], probabilities=True).blend()
    blended = found.predict(table.iloc[:, ::-1])
    np.testing.assert_allclose(blended[list("xyz")], sum(found.weights[m] * said[m] for m in said))


def test_labels_are_put_to_the_vote_and_judged_by_accuracy():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=900)
    table = pd.DataFrame({name: truth ^ (random.random(900) < 0.2) for name in "abc"})
    found = compare_predictions(table, truth).blend()
    assert found.predict(table).tolist() == (table.sum(axis=1) >= 2).astype(int).tolist()
    assert found.sentences[0].startswith(
        "A blend is worth it. A weighted vote of the models has accuracy"
    )
    assert "Brier" not in found.sentences[0]
    gaps = pd.DataFrame({"a": [None, None], "b": ["unseen", None], "c": [None, None]})
    assert found.predict(gaps).fillna("none").tolist() == ["unseen", "none"]


def test_files_are_joined_by_id_and_the_notebook_saves_their_blend(
    two_classes, command, tmp_path, blank_pictures
):
    two_classes.to_csv(tmp_path / "known.csv", index=False)
    (tmp_path / "first.csv").write_text("id,target\n007,0.2\n008,0.6\n")
    (tmp_path / "second.csv").write_text("id,target\n008,1\n007,0\n")
    (tmp_path / "both.csv").write_text("id,note,b,a\n007,x,0,0.2\n008,y,1,0.6\n")
    known = load_predictions(tmp_path / "known.csv", "truth", probabilities=True)
    found, files = known.blend(), {"a": tmp_path / "first.csv", "b": tmp_path / "second.csv"}
    expected = np.array([[0.2, 0], [0.6, 1]]) @ found.weights
    blended = found.predict(read_new_predictions(found, files))
    assert blended.to_dict() == pytest.approx(dict(zip(["007", "008"], expected, strict=True)))

    run = Run(tmp_path / "run")
    run.save_predictions(known.held_out)
    notebook = packaged_notebooks() / "12_blending.ipynb"
    options = ["-p", "out", run.folder, "-p", "test_files", tmp_path / "both.csv"]
    done = command("papermill", notebook, tmp_path / "done.ipynb", *options)
    assert done.returncode == 0, done.stderr
    assert run.read_table("blend_predictions")["blend"].to_dict() == pytest.approx(
        blended.to_dict()
    )
