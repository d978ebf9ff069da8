import io
import shlex

import pandas as pd
import pytest

from cod_lib import compare
from cod_lib.cli import main
from tests.builders import CASES


@pytest.fixture
def distance(tmp_path, monkeypatch, capsys):
    """Write files whose rows are separated by spaces, and run `cod distance` on them."""
    monkeypatch.chdir(tmp_path)

    def run(*flags, **files):
        for name, rows in files.items():
            (tmp_path / f"{name}.csv").write_text(rows.replace(" ", "\n"))
        status = main(["distance", *(f"{name}.csv" for name in files), *flags])
        printed = capsys.readouterr()
        return printed.err if status else pd.read_csv(io.StringIO(printed.out), index_col=0)

    return run


def test_spellings_of_one_label_agree(distance):
    assert distance(p="a,b 1,1.0 2,2.00 0,1 0,0").loc["a", "b"] == 0.25
    assert distance(p="r,python TRUE,True FALSE,False TRUE,False TRUE,true").iloc[0, 1] == 0.25
    assert distance(p="a,b hid,hId hId,hid NA,NA None,None").loc["a", "b"] == 0.5


def test_folds_and_tasks_weigh_the_same_and_ids_are_no_models(distance):
    table = "id,task,fold,a,b 1,s,1,x,y 2,s,2,x,x 3,s,2,y,y 4,s,2,x,x 5,t,7,x,x"
    matrix = distance(p=table)
    assert list(matrix) == ["a", "b"]
    assert matrix.loc["a", "b"] == (1 / 2 + 0) / 2


def test_repeats_are_matched_by_id(distance, tmp_path):
    table = "id,repeat,y,a,b 1,1,x,x,z 2,1,z,z,z 2,2,z,z,z 1,2,x,x,x"
    assert distance("--truth", "y", p=table).loc["a", "b"] == 0.25
    assert "--id" in distance("--truth", "y", "--drop", "id", p=table)


@pytest.mark.parametrize(
    ("table", "rules"),
    [
        ("y,a,b no,0,no yes,1,no", "a:0=no a:1=yes"),
        ("y,a,b 0,1,0 1,2,0", "a:1=0 a:2=1"),
        ("y,a,b <=5,0,<=5 >5,1,<=5", "'a:0=<=5' 'a:1=>5'"),
        ("y,a,b 0,<=5,0 1,>5,0", "'a:<=5=0' 'a:>5=1'"),
        ("y,a,b no,No,no yes,yes,no", "a:No=no"),
    ],
)
def test_another_coding_is_an_error_whose_advice_works(distance, table, rules):
    assert f"--map {rules} " in distance("--truth", "y", p=table)
    assert distance("--truth", "y", "--map", *shlex.split(rules), p=table).loc["a", "b"] == 0.5


def test_a_file_per_model_is_joined_on_the_id(distance):
    files = {
        "svm": "row,guess 1,x 2,y 3,y",
        "tree": "row,guess 3,y 1,x 2,x",
        "gold": "row,y 2,y 3,x 1,x",
    }
    flags = ["--id", "row", "--truth", "y"]
    assert distance(*flags, **files).loc["svm", "tree"] == pytest.approx(1 / 3)
    listed = distance(*flags, "--disagree", "svm", "tree", **files)
    assert listed.to_numpy().tolist() == [[2, "y", "y", "x"]]
    assert "such as '3'" in distance(*flags, **{**files, "tree": "row,guess 1,x 2,x"})


@pytest.mark.parametrize(
    ("table", "flags", "words"),
    [
        ("a,b x,y x,", [], "line 3, column 'b' is blank"),
        ("a,b", [], "at least one row"),
        ("y,a x,z z,z", ["--truth", "y"], "two models"),
        ("label,a,b x,x,y", ["--truth", "lable"], "Did you mean label"),
        ("a,b,p x,y,0.1 x,y,0.7 y,y,0.3", [], "holds scores"),
        ("a,b x,y y,y", ["--map", "q=x"], "OLD label that occurs"),
    ],
)
def test_a_mistake_is_named(distance, table, flags, words):
    assert words in distance(*flags, p=table)


def test_files_are_joined_on_their_ids_and_not_on_pandas_row_numbers(distance):
    assert distance(s=",id,p 0,7,x 1,8,y", t=",id,p 0,8,y 1,7,x").loc["s", "t"] == 0
    assert "--id" in distance(s=",p 0,x 1,y", t=",p 0,y 1,x")


def test_a_prompt_of_several_lines_is_read_but_is_no_model(distance):
    table = 'prompt,y,a,b "Review: good,cheap,fast,fun",x,x,z bad,z,z,z worse,z,z,z'
    assert "--drop" in distance("--truth", "y", p=table)
    assert distance("--truth", "y", "--drop", "prompt", p=table).iloc[0, 1] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("codes.csv --truth label", 0.1),
        ("answers.csv", 0.75),
        ("long_labels.csv", 0.5),
        ("oof_with_proba.csv --truth y_true --drop LR_proba DT_proba", 1 / 3),
    ],
)
def test_two_models_and_their_labels_as_typed(arguments, expected, distance, monkeypatch):
    monkeypatch.chdir(CASES)
    assert distance(*arguments.split()).to_numpy().ravel() == pytest.approx(
        [0, expected, expected, 0]
    )


@pytest.mark.parametrize(
    ("a", "b", "are_one"),
    [
        ("1", "1.000000000000000000e+00", True),
        ("+1", "1", True),
        ("-0.0", "0", True),
        ("2.5", "2.50", True),
        ("12345678901234567890123456789012.0", "12345678901234567890123456789012", True),
        ("007", "7", False),
        ("1E2", "100", False),
        ("5%", "0.05", False),
        ('"1,000"', "1000", False),
        ('"1,0"', "1", False),
        ("٣", "3", False),
    ],
)
def test_only_plain_numbers_are_respelt(distance, a, b, are_one):
    assert distance(p=f"a,b {a},{b} x,x").iloc[0, 1] == (0 if are_one else 0.5)


def test_codes_in_one_file_are_codes_in_all(distance):
    files = {"gold": "id,y 1,1.1 2,1.10 3,2.0", "s": "id,p 1,1.1 2,1.1 3,2.0"}
    files["t"] = "id,p 1,1.10 2,1.10 3,2.0"
    listed = distance("--truth", "y", "--disagree", "s", "t", **files)
    assert listed["pattern"].tolist() == [1, 2]


def test_a_map_matches_a_label_in_any_spelling(distance):
    assert distance("--map", "1=yes", "0=no", p="a,b 1.0,yes 0.0,yes").iloc[0, 1] == 0.5


def test_many_codes_are_labels_if_the_truth_has_them(distance):
    rows = " ".join(f"{n}.5,{n}.5,{max(n, 101)}.5" for n in [*range(100, 120)] * 2)
    assert distance("--truth", "y", p=f"y,a,b {rows}").iloc[0, 1] == 0.05


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("y,a,b,split 0,0,1,0 1,1,1,1", "Is 'split' a model"),
        ("fold,y,a,b 1,0,0,1 2,1,1,1 #DIV/0!,1,1,0", "line 4, column 'fold'"),
        ("y,a,b 0,0,0.4 1,1,1.0 1,1,0.4", "'b' holds scores"),
        ("id,repeat,y,a,b 1,1,x,x,z 2,1,z,z,z 3,2,x,z,z 4,2,z,x,x", "different ids"),
    ],
)
def test_what_might_be_misread_is_asked_about(distance, table, words):
    assert words in distance("--truth", "y", p=table)


def test_the_remedy_for_remarks_is_to_drop_them(distance):
    message = distance(str(CASES / "remarks.csv"), "--truth", "label")
    assert "--drop Remarks" in message
    assert "--map" not in message


def test_among_many_classes_one_stray_label_is_no_other_coding(distance):
    rows = " ".join(f"{n},{n},{n or 99}" for n in [*range(20)] * 2)
    assert distance("--truth", "y", p=f"y,a,b {rows}").iloc[0, 1] == 0.05


def test_runs_of_three_seeds_give_each_pairs_mean_and_spread(tmp_path, capsys, in_process):
    folders = [tmp_path / f"s{seed}" for seed in range(3)]
    for seed, folder in enumerate(folders):
        compare("glass", ["NB", "wJ48"], repeats=1, seed=seed, out=folder)
    assert main(["distance", *map(str, folders)]) == 0
    printed = capsys.readouterr()
    matrix = pd.read_csv(io.StringIO(printed.out), index_col=0)
    within = pd.Series([matrix.loc[f"s{seed}: NB", f"s{seed}: wJ48"] for seed in range(3)])
    expected = [f"{value:.4f}" for value in within.agg(["mean", "std", "min", "max"])]
    assert printed.err.split()[-7:] == ["NB", "wJ48", "3", *expected]


def test_a_missing_file_is_named_with_the_folder_that_was_searched(distance, tmp_path):
    assert f"gone.csv does not exist in the folder {tmp_path}." in distance("gone.csv")
