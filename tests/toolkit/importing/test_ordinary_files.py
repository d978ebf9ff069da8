"""Predictions as other tools and people write them are read right, or asked about."""

import json
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cod_lib import InputError, compare_predictions, load_predictions, load_task
from cod_lib.cli import main
from cod_lib.core import InputWarning
from cod_lib.experiment.run import Run
from tests.builders import CASES

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")


@pytest.fixture
def distance(monkeypatch, capsys):
    """The first two models' names and distance, or None, and then the messages."""
    monkeypatch.chdir(CASES)

    def run(line):
        words = [str(p) for w in shlex.split(line) for p in sorted(CASES.glob(w)) or [w]]
        status, printed = main(["distance", *words]), capsys.readouterr()
        rows = [row.split(",") for row in printed.out.splitlines()]
        return (None if status else (*rows[0][1:3], round(float(rows[1][2]), 4))), printed.err

    return run


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("same_name/*/predictions.csv --truth label --id id", ("v1", "v2", 0.2222)),
        ("no_id/*/oof.csv --truth y_true --regression", ("boost", "ridge", 0.3754)),
        ("kaggle/*.csv --id id --truth target --probabilities", ("a", "b", 0.25)),
        (
            "prefixed_*.csv --truth truth --id id --probabilities",
            ("prefixed_net", "prefixed_tree", 0.6667),
        ),
        (
            "caret_*.csv --truth obs --id rowIndex --columns pred --fold Resample",
            ("caret_glm", "caret_rf", 0.25),
        ),
        ("saved_twice.csv --truth label", ("tree", "svm", 0.25)),
        ("math_answers.csv --truth truth", ("old", "new", 0.2)),
        ("grouped_digits.csv --truth truth", ("a", "b", 0.3333)),
    ],
)
def test_the_distance(distance, line, expected):
    assert distance(line)[0] == expected


@pytest.mark.parametrize(
    ("line", "is_refused", "words"),
    [
        ("run_?.csv --id id --truth truth --missing wrong", True, "run_a shares no id"),
        ("total_numbers.csv --truth actual --regression --id shop", True, "line 17"),
        ("confidence.csv --truth label --columns old new --probabilities", True, "confidence"),
        ("r_na.csv --truth truth --missing drop", False, "--map NA="),
        ("r_na.csv --drop truth --map NA=", True, "Missing answers: 4"),
        ("id_repeated.csv --truth obs --id rowIndex --drop Resample", False, "ids repeat"),
        ("id_repeated.csv --columns old new --fold Resample", True, "several repeats"),
    ],
)
def test_the_message(distance, line, is_refused, words):
    result, messages = distance(line)
    assert (result is None, words in messages) == (is_refused, True), messages


def test_a_task_gets_the_same_messages():
    with pytest.raises(InputError, match="line 17, column 'actual' is the total"):
        load_task(CASES / "total_numbers.csv", "actual", regression=True)
    with pytest.warns(InputWarning, match="line 6, column 'truth': if NA means missing"):
        load_task(CASES / "r_na.csv", "truth")


def test_repeats_of_twenty_cases_do_not_count_as_a_hundred():
    read = load_predictions(CASES / "id_repeated.csv", "obs", id="rowIndex", fold="Resample")
    gain = read.diff("old", "new").summary.loc["gain"]
    assert read.held_out["predictions"].fold.shape == (5, 20)
    assert gain["low"] < 0 < gain["high"]


def test_the_true_labels_decide_whether_numbers_are_codes():
    errors = load_predictions(CASES / "math_answers.csv", "truth").error_rates
    assert errors.iloc[0].tolist() == pytest.approx([0, 0.2])
    errors = load_predictions(CASES / "grouped_digits.csv", "truth").error_rates
    assert errors.iloc[0].tolist() == pytest.approx([0, 1 / 3])


def test_files_without_ids_need_the_same_truths_in_the_same_order(tmp_path):
    (tmp_path / "a.csv").write_text("y,p\nx,x\nz,x\n")
    (tmp_path / "b.csv").write_text("y,p\nz,x\nx,x\n")
    with pytest.raises(InputError, match="differ in truth"):
        load_predictions(sorted(tmp_path.iterdir()), "y")


def test_submissions_of_labels_are_told_how_to_name_the_truth(tmp_path):
    files = {"a": "id,y 1,x 2,x", "b": "id,y 1,x 2,z", "train": "id,age,y 2,30,z 1,40,x"}
    for name, rows in files.items():
        (tmp_path / f"{name}.csv").write_text(rows.replace(" ", "\n"))
    with pytest.raises(InputError, match="`truth='train:y'`"):
        load_predictions(sorted(tmp_path.iterdir()), "y")
    read = load_predictions(sorted(tmp_path.iterdir()), "train:y")
    assert read.error_rates.iloc[0].to_dict() == {"a": 0.5, "b": 0}


def test_a_table_of_another_library_keeps_its_names():
    table = pa.table({"truth": list("xz"), "a": list("xx"), "b": list("xz")})
    for read in compare_predictions(table), compare_predictions(table.drop(["truth"]), table[0]):
        assert read.error_rates.iloc[0].to_dict() == {"a": 0.5, "b": 0}


def test_a_frames_describing_columns_keep_their_types():
    table = pd.DataFrame({"a": [0, 1], "b": [1, 1], "ward": ["3", "4"]})
    about = compare_predictions(table, by="ward").held_out["predictions"].about
    pd.testing.assert_frame_equal(about, table[["ward"]])


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    table = pd.DataFrame({"a": list("xxzz"), "b": list("xzzz"), "fold": [0, 0, 0, 1]})
    table.to_parquet(tmp_path / "parts", partition_cols=["fold"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert load_predictions(tmp_path / "parts").matrix.loc["a", "b"] == pytest.approx(1 / 6)
    assert len(load_task(tmp_path / "parts", "b").y) == 4


@pytest.mark.parametrize("name", ["log.jsonl", "log.parquet"])
def test_dotted_paths_reach_into_records(tmp_path, name):
    records = [
        {"doc": {"gold": y, "size": 3}, "a": [a], "b": {"choices": [{"text": b}, {"text": "-"}]}}
        for y, a, b in ["xxx", "zxz", "zzz", "xxx"]
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    pd.DataFrame(records).to_parquet(tmp_path / "log.parquet")
    models = ["a", "b.choices.0.text"]
    read = load_predictions(tmp_path / name, "doc.gold", columns=models, by="doc.size")
    assert read.error_rates.iloc[0].to_dict() == {"a": 0.25, "b.choices.0.text": 0}
    assert read.held_out["predictions"].about["doc.size"].tolist() == [3] * 4
    assert list(load_predictions(tmp_path / name, columns=["a.0", "doc.gold"]).matrix)[1] == "a.0"
    assert load_task(tmp_path / name, "doc.gold", drop="b").y.tolist() == list("xzzx")
    with pytest.raises(InputError, match=r"no record with a value at doc\.glod"):
        load_predictions(tmp_path / name, "doc.glod")


def test_one_minus_a_probability_reaches_the_threshold():
    table = pd.DataFrame({"a:0": [0.9, 0.95], "b:0": [0.2, 0.95]})
    read = compare_predictions(table, [1, 0], probabilities=True, threshold=0.1)
    assert read.held_out["predictions"].table()["a"].tolist() == ["1", "0"]


def test_stored_probabilities_have_no_column_for_each_models_gaps(tmp_path):
    chances = pd.DataFrame(np.where(np.eye(6), np.nan, 0.3))
    read = compare_predictions(chances, [0, 1] * 3, probabilities=True, missing="wrong").held_out
    Run(tmp_path).save_predictions(read)
    for path in tmp_path.rglob("*.npz"):
        with np.load(path) as arrays:
            assert ("scores" in arrays, arrays["answer_scores"].shape) == (False, (6, 2))
    stored = Run(tmp_path).held_out()["predictions"]
    np.testing.assert_equal(stored.scores("4", 0), read["predictions"].scores("4", 0))
