"""Long form, JSON, missing answers, probabilities and numbers, from files and from DataFrames."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from cod_lib import InputError, compare_predictions, load_predictions
from cod_lib.cli import main
from cod_lib.core.classes import is_no_answer
from cod_lib.core.errors import InputWarning
from cod_lib.core.held_out import HeldOut
from cod_lib.core.prediction_types import Numbers
from cod_lib.experiment.run import Run
from cod_lib.measures.thresholds import apply_threshold
from cod_lib.reading.formats import as_table
from cod_lib.settings import Settings
from cod_lib.toolkit.importing.other_runs import join_runs
from cod_lib.toolkit.importing.sources import import_files, import_table
from tests.builders import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")

MMLU = ROOT / "docs/examples/mmlu_pro_answers.csv.gz"
LONG = {"model": "model", "prediction": "answer", "id": "id"}
CHANCES = "y,a,b 1,0.9,1 1,0.5,0 1,0.4,1 0,0.2,0"


@pytest.fixture
def write(tmp_path):
    """A file whose rows are separated by spaces."""

    def written(rows, name="p.csv"):
        (tmp_path / name).write_text(rows.replace(" ", "\n"))
        return tmp_path / name

    return written


@pytest.fixture(params=["file", "frame"])
def read(request, write):
    if request.param == "file":
        return lambda rows, *truth, **options: load_predictions(write(rows), *truth, **options)
    return lambda rows, *truth, **o: compare_predictions(pd.read_csv(write(rows)), *truth, **o)


def only(comparison):
    (task,) = comparison.held_out.values()
    return task


def test_the_language_models_give_one_result_in_every_form(tmp_path, capsys):
    wide = pd.read_csv(MMLU)
    long = wide.melt(list(wide)[:4], var_name="model", value_name="answer")
    long.dropna().to_csv(tmp_path / "long.csv", index=False)
    long.to_json(tmp_path / "long.jsonl", orient="records", lines=True)
    wide.to_json(tmp_path / "wide.ndjson.gz", orient="records", lines=True)
    flags = ["--truth", "truth", "--by", "category", "options", "--missing", "wrong"]
    more = ["--model", "model", "--prediction", "answer", "--id", "question_id"]
    answers = wide.iloc[:, 4:]
    expected = answers.apply(lambda own: answers.ne(own, axis=0).mean()).to_numpy(copy=True)
    np.fill_diagonal(expected, 0)
    for name in [MMLU, "wide.ndjson.gz", "long.csv", "long.jsonl"]:
        assert main(["distance", str(tmp_path / name), *flags, *more * ("long" in str(name))]) == 0
        (tmp_path / "matrix.csv").write_text(capsys.readouterr().out)
        matrix = pd.read_csv(tmp_path / "matrix.csv", index_col=0)
        assert list(matrix) == list(answers)
        np.testing.assert_allclose(matrix, expected, atol=1e-6)


def test_a_missing_answer_is_wrong_and_matches_nothing(read):
    rows = "y,a,b 0,,0 1,, 1,1,1 0,1,0"
    with pytest.raises(InputError, match=r"3 \(a 2 and b 1\), in 2 of 4 rows.*`missing='wrong'`"):
        read(rows, "y")
    wrong = read(rows, "y", missing="wrong")
    assert wrong.matrix.loc["a", "b"] == 0.75
    assert wrong.error_rates.iloc[0].tolist() == [0.75, 0.25]
    assert [label for label in only(wrong).classes if not is_no_answer(label)] == ["0", "1"]


def test_a_dropped_row_goes_from_every_repeat(read):
    rows = "id,repeat,a,b p,1,x, q,1,x,z r,1,z,z r,2,z,z q,2,z,z p,2,x,z"
    with pytest.warns(InputWarning, match="1 of 3 cases"):
        dropped = read(rows, id="id", missing="drop")
    assert (list(only(dropped).ids), only(dropped).classes) == (["q", "r"], ["x", "z"])
    assert dropped.matrix.loc["a", "b"] == 0.25


def test_long_form_has_tasks_repeats_folds_and_describing_columns(read):
    wide = pd.DataFrame(
        {"task": list("sssstt"), "repeat": [1, 1, 2, 2, 1, 1], "id": list("pqqppq")}
        | {"fold": [1, 2, 1, 2, 1, 1], "age": [3, 4, 4, 3, 5, 6], "y": list("xzzxzx")}
        | {"a": list("xzxxzz"), "b": list("zzzxxz")}
    )
    long = wide.melt(list(wide)[:6], var_name="model", value_name="answer").assign(
        seconds=range(12)
    )
    one = read(wide.to_csv(index=False), "y", id="id", by="age")
    other = read(long.to_csv(index=False), "y", by="age", **LONG)
    pd.testing.assert_frame_equal(one.fold_scores, other.fold_scores)
    assert other.held_out["t"].about["age"].to_dict() == {"p": 5, "q": 6}


def test_an_absent_row_is_a_missing_answer(read, write):
    rows = "id,model,answer 1,a,x 2,a,z 2,b,z"
    assert read(rows, missing="wrong", **LONG).matrix.loc["a", "b"] == 0.5
    files = [write("id,y,p 2,z,z", "b.csv"), write("id,y,p 1,x,x 2,z,z", "a.csv")]
    assert load_predictions(files, "y", missing="wrong").error_rates.iloc[0].tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("id,model,answer 1,a,x 1,b,x 1,b,z", LONG, "b has the id 1 twice"),
        ("id,truth,model,answer 1,x,a,x 1,z,b,x", LONG | {"truth": "truth"}, "truth: x and z"),
        ("id,model,answer 1,a,x 2,a,z 2,b,z", LONG, "`missing='wrong'`"),
        ("id,model,answer 1,a,x 1,b,z", {}, "`model='model'`.*`prediction`"),
        ("id,model,answer 1,a,x 1,b,z", {"model": "model"}, "needs.*prediction"),
        ("n,model,answer 1,a,x 1,b,z", LONG | {"id": None}, "`id`"),
        ("y,a,b x,x,z ,z,z", {"truth": "y", "missing": "drop"}, "truth is missing for 1 of 2"),
        ("a,b x, z,", {"missing": "wrong"}, "'b' has no answer at all"),
        ("a,b x, ,x", {"missing": "drop"}, "leaves nothing"),
        ("a,b x,z z,z", {"missing": "skip"}, "wrong or drop"),
        (CHANCES, {"truth": "y"}, "`probabilities=True`"),
        ("a,b 1.5,2.5 3.1,4.2 5.3,6.7 9.1,", {}, "`regression=True`"),
        ("a,b 0.5,70 0.2,10", {"probabilities": True}, "'b' holds 70"),
        ("a:x,a:z,b:x,b:z .5,.5,.5,.2", {"probabilities": True}, "'b' sum to 0.7"),
        ("y,a,b p,.1,.2 q,.1,.2 r,.3,.3", {"probabilities": True, "truth": "y"}, "such as a:p"),
        ("y,a:0,a:1,b p,.1,.9,1 q,.6,.4,0", {"probabilities": True, "truth": "y"}, "true classes"),
        ("a:x,a:z,b:x,b:z .5,.5,.8,.2", {"probabilities": True, "threshold": 0.2}, "`positive`"),
        ("a,b 1,inf 2,3", {"regression": True}, "'b' is infinite"),
        ("a,b 1,oops 2,3 3,4", {"regression": True}, "'oops' is not a number"),
        ("a,b 1, 2,3", {"regression": True}, "with `missing='drop'`"),
        ("a,b 1, 2,3", {"regression": True, "missing": "wrong"}, "`missing='drop'`"),
        ("y,a,b 4,1,2 4,2,3", {"regression": True, "truth": "y"}, "always 4"),
        ("a,b 1,2 2,3", {"regression": True, "threshold": 0.5}, "`threshold` is for classes"),
    ],
)
def test_a_refusal_names_the_cause_or_the_option(read, rows, options, words):
    with pytest.raises(InputError, match=words):
        read(rows, **options)


def test_stray_labels_get_one_warning(write):
    with pytest.warns(InputWarning, match=r"dunno, maybe \(from a, b\)") as caught:
        load_predictions(write("y,a,b x,x,maybe z,dunno,z x,z,x"), "y")
    assert len(caught) == 1


def test_describing_columns_may_be_a_table_of_their_own():
    table = pd.DataFrame({"a": [0, 1], "b": [1, 1]}, ["p", "q"])
    about = pd.DataFrame({"age": [30, 40]}, table.index)
    pd.testing.assert_frame_equal(only(compare_predictions(table, by=about)).about, about)
    with pytest.raises(InputError, match="different orders"):
        compare_predictions(table, by=about[::-1])


@pytest.mark.parametrize(
    ("cut", "labels"), [({}, "1100"), ({"threshold": 0.4}, "1110"), ({"flag_share": 0.25}, "1000")]
)
def test_labels_are_cut_for_the_class_of_the_probabilities_though_it_is_common(read, cut, labels):
    task = only(read(CHANCES, "y", probabilities=True, **cut))
    assert "".join(task.table()["a"]) == labels
    assert task.scores("b", 0).tolist() == [[0, 1], [1, 0], [0, 1], [1, 0]]


def test_a_missing_probability_stays_missing_when_cut_without_a_truth(read):
    options = {"probabilities": True, "positive": "spam", "missing": "wrong", "threshold": 0.2}
    task = only(read("a,b 0.25,True ,False", **options))
    assert task.table().to_numpy().tolist() == [["spam", "spam"], [task.classes[2], "not spam"]]
    assert task.scores("a", 0).tolist() == [[0.75, 0.25, 0], [0, 0, 1]]


def test_every_layout_of_three_classes_gives_the_same_scores(read, write):
    files = [write("id,y,r,q,p 1,p,.1,.2,.7 2,q,0,.6,.4", "a.csv")]
    files.append(write("id,p,q,r 2,.3,.4,.3 1,0,1,0", "b.csv"))
    wide = "y,a:p,a:q,a:r,b:r,b:q,b:p p,.7,.2,.1,0,1,0 q,.4,.6,0,.3,.4,.3"
    long = "id,y,model,{0}p,{0}q,{0}r 1,p,a,.7,.2,.1 2,q,a,.4,.6,0 1,p,b,0,1,0 2,q,b,.3,.4,.3"
    for comparison in [
        load_predictions(files, "y", probabilities=True),
        read(wide, "y", probabilities=True),
        read(long.format(""), "y", probabilities=True, model="model"),
        read(long.format("answer:"), "y", probabilities=True, **LONG),
    ]:
        assert only(comparison).classes == ["p", "q", "r"]
        assert only(comparison).scores("a", 0).tolist() == [[0.7, 0.2, 0.1], [0.4, 0.6, 0]]
        assert comparison.matrix.loc["a", "b"] == 0.5


def test_a_colon_may_be_part_of_a_name(read):
    rows = CHANCES.replace("a,b", "llm:8b,llm:70b")
    assert list(read(rows, "y", probabilities=True).matrix) == ["llm:8b", "llm:70b"]


@pytest.mark.parametrize("truth", [None, [0, 1] * 10])
def test_probabilities_of_the_other_class_get_a_warning(truth):
    chance = np.array([0.2, 0.7] * 10)
    table = pd.DataFrame({"a": chance, "b": chance**2, "c": 1 - chance})
    with pytest.warns(InputWarning, match="of c look like those of the other class"):
        compare_predictions(table, truth, probabilities=True)


def test_a_saved_import_is_cut_for_the_same_class(write, tmp_path):
    first = load_predictions(write(CHANCES), "y", probabilities=True)
    Run(tmp_path / "out").save_predictions(first.held_out, positive=first.positive)
    assert "".join(only(load_predictions(tmp_path / "out", threshold=0.4)).table()["a"]) == "1110"


def test_regressors_are_as_far_apart_as_scipy_says(read):
    truth = np.arange(30)
    table = pd.DataFrame({"id": truth, "y": truth, "a": truth + 1, "b": truth**2, "c": truth / 7})
    long = table.melt(["id", "y"], var_name="model", value_name="answer")
    expected = squareform(pdist(table[["a", "b", "c"]].T)) / np.sqrt(30)
    for form, options in [(table, {"id": "id"}), (long, LONG)]:
        comparison = read(form.to_csv(index=False), "y", regression=True, **options)
        np.testing.assert_allclose(comparison.matrix, expected / truth.std())
    task = only(read("a,b 1,2 3,5", regression=True))
    assert (task.kind, task.classes, task.has_truth) == (Numbers, [], False)
    assert task.predicted.dtype == float


def test_a_file_per_regressor_may_have_decimal_commas(write):
    files = [write("id;y;p 1;1,5;2,5 2;3;4", "a.csv"), write("id,y,p 2,3,1 3,5,5 1,1.5,0", "b.csv")]
    task = only(load_predictions(files, "y", regression=True, missing="drop"))
    assert (task.predicted.tolist(), task.truth.tolist()) == ([[[2.5, 4], [0, 1]]], [1.5, 3])


def test_joined_runs_keep_their_kind_and_groups_and_share_what_all_tested():
    def run(fold, **more):
        truth = np.arange(3.0)
        task = HeldOut(["m"], [], truth[None, None], truth, np.array([fold]), kind=Numbers, **more)
        return {"predictions": task}

    runs = {"p": run([-1, 0, 1]), "q": run([0, 1, -1], groups=np.array([0, 0, 1]))}
    (task,) = join_runs(runs).values()
    assert (task.kind, task.groups.tolist()) == (Numbers, [0, 0, 1])
    assert task.fold.tolist() == [[-1, 0, -1]]
    with pytest.raises(InputError, match=r"no case .* in common"):
        join_runs(runs | {"r": run([0, -1, -1])})
    labels = compare_predictions(pd.DataFrame({"a": [0, 1, 2], "b": 0}), [0, 1, 2]).held_out
    with pytest.raises(InputError, match="classes and the other numbers"):
        join_runs(runs | {"r": labels})


def test_namesakes_in_two_runs_do_not_share_a_missing_answer(read):
    run = read("y,a,b 0,,0.1 1,0.75,0.9", "y", probabilities=True, missing="wrong").held_out
    (task,) = join_runs({"p": run, "q": run}).values()
    assert task.table()["p: a"].ne(task.table()["q: a"]).tolist() == [True, False]
    assert task.scores("q: a", 0).tolist() == [[0, 0, 0, 1], [0.25, 0.75, 0, 0]]


@pytest.mark.parametrize("name", ["p.jsonl", "p.json", "pipe"])
def test_json_values_stay_as_typed(tmp_path, name):
    rows = [
        {"id": 2**63 + 1, "a": "007", "b": 7, "notes": {"tokens": [1]}},
        {"id": 2**63 + 2, "a": 1, "b": 1.0, "notes": "\ud83d"},
        {"id": 3, "a": "2024-01-02", "b": None},
        {"id": 4, "a": True, "b": "true"},
        {"id": 5, "a": float("nan"), "b": 1},
    ]
    text = json.dumps(rows, indent=1) if name == "p.json" else "\n\n".join(map(json.dumps, rows))
    (path := tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"'notes' holds lists.*`drop`"):
        load_predictions(path)
    table = only(load_predictions(path, drop="notes", missing="wrong")).table()
    assert table["a"].tolist() == ["007", "1", "2024-01-02", "True", "(no answer from a)"]
    assert table["b"].tolist() == ["7", "1", "(no answer from b)", "True", "1"]
    assert table.index[0][0] == str(2**63 + 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"a":1} {"a":', "JSON in line 2"),
        ('{"a":1} 5', "no object in line 2"),
        ('{"a":{"0":1},"b":{"0":2}}', "an object per row"),
        ("", "no rows"),
        ('{"a":1} ' * 4, "more than 3 rows"),
    ],
)
def test_other_json_is_refused(write, monkeypatch, text, words):
    monkeypatch.setattr("cod_lib.reading.limits.MOST_ROWS", 3)
    with pytest.raises(InputError, match=words):
        as_table(write(text, "p.jsonl"))


@pytest.fixture(params=["file", "frame"])
def imported(request, write):
    if request.param == "file":
        return lambda rows, **options: import_files([write(rows)], Settings(**options))
    return lambda rows, **options: import_table(pd.read_csv(write(rows)), options)


def test_columns_are_known_by_the_names_of_their_roles(imported):
    rows = "task,repeat,fold,truth,a,b s,1,1,x,x,z s,1,2,z,z,z s,2,2,x,x,x s,2,1,z,x,z"
    held_out, settings, _ = imported(rows)
    assert (held_out["s"].algorithms, held_out["s"].fold.tolist()) == (["a", "b"], [[0, 1], [1, 0]])
    assert (held_out["s"].truth.tolist(), settings.truth) == ([0, 1], "truth")


@pytest.mark.parametrize(
    "options", [{"drop": "truth"}, {"by": "truth"}, {"columns": ["truth", "a"]}]
)
def test_a_column_called_truth_may_be_given_another_use(imported, options):
    held_out, settings, _ = imported("truth,a,b x,x,z z,z,z", **options)
    assert (held_out["predictions"].has_truth, settings.truth) == (False, None)


@pytest.mark.parametrize("options", [{"drop": "note"}, {"columns": ["a", "b"]}])
@pytest.mark.parametrize("renamed", [{0: "no", 1: "yes"}, ["b:0=no", "b:1=yes"]])
def test_columns_are_chosen_and_labels_renamed(imported, options, renamed):
    rows = "y,a,b,note no,no,1,p yes,yes,1,q no,no,0,r no,no,,s"
    task = imported(rows, truth="y", map=renamed, missing="drop", **options).held_out["predictions"]
    assert task.table().to_dict("list") == {"a": ["no", "yes", "no"], "b": ["yes", "yes", "no"]}


def test_the_target_is_named_after_the_truth(imported):
    read = imported("Price,a,b 1,2,1 3,3,4", truth="price", regression=True)
    assert read.held_out["predictions"].target == "Price"


@pytest.mark.parametrize(
    ("truth", "target"), [(pd.Series([1, 3], name="price"), "price"), ([1, 3], "the target")]
)
def test_values_in_place_of_columns_stay_out_of_the_settings(truth, target):
    options = {"truth": truth, "fold": np.arange(2), "by": pd.DataFrame({"a": [5, 6]})}
    read = import_table(pd.DataFrame({"a": [2, 3], "b": [1, 4]}), options | {"regression": True})
    assert read.held_out["predictions"].target == target
    assert read.held_out["predictions"].about["a"].tolist() == [5, 6]
    assert read.settings.changed() == {"regression": True, "by": ["a"]}
    with pytest.raises(InputError, match=r"Unknown option .truht.\. Did you mean truth"):
        import_table(pd.DataFrame({"a": [2, 3], "b": [1, 4]}), {"truht": truth})


@pytest.mark.parametrize("cut", [{"threshold": 0.4}, {"flag_share": 0.75}])
def test_an_import_is_cut_later_and_a_second_cut_changes_nothing(imported, cut, tmp_path):
    held_out, settings, _ = imported(CHANCES, truth="y", probabilities=True, **cut)
    assert ("".join(held_out["predictions"].table()["a"]), settings.positive) == ("1100", "1")
    once = apply_threshold(held_out, Settings(positive="1", **cut))
    Run(tmp_path / "out").save_predictions(once)
    twice = apply_threshold(Run(tmp_path / "out").held_out(), Settings(positive="1", **cut))
    assert "".join(once["predictions"].table()["a"]) == "1110"
    np.testing.assert_equal(twice["predictions"].predicted, once["predictions"].predicted)


def test_selected_rows_without_ids_are_still_matched_across_repeats_by_position(tmp_path):
    (tmp_path / "p.csv").write_text(
        "part,repeat,a,b\nt,1,x,y\ns,1,x,x\nt,1,y,y\nt,2,x,x\nt,2,y,x\n"
    )
    result = load_predictions(tmp_path / "p.csv", where="part == 't'")
    assert (result.task.predicted.shape, result.matrix.at["a", "b"]) == ((2, 2, 2), 0.5)
