import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, load_task
from cod_lib.tasks import describe_columns
from tests.builders import CASES


@pytest.fixture
def patients():
    rows = np.arange(60)
    return pd.DataFrame(
        {
            "PatientID": rows // 2,
            "code": [f"P-{row}" for row in rows],
            "admitted": [f"{row % 28 + 1}/03/2024" for row in rows],
            "notes": [f"seen in room {row} and sent home" for row in rows],
            "lipid": np.where(rows % 10, rows * 1.5, np.nan),
            "ward": rows % 3,
            "smoker": rows % 4 == 0,
            "outcome": ["hid", "hud", "hid", None] * 15,
        }
    )


@pytest.mark.parametrize("as_file", [False, True])
def test_what_cannot_be_learned_from_is_named_and_left_out(patients, as_file, tmp_path):
    patients.to_csv(tmp_path / "p.csv", index=False)
    task = load_task(tmp_path / "p.csv" if as_file else patients, "outcome")
    kinds = [
        "identifier",
        "identifier",
        "date",
        "free text",
        "numeric",
        "numeric",
        "nominal",
        "class",
    ]
    assert list(task.read_as.values()) == kinds
    assert list(task.X) == ["lipid", "ward", "smoker"]
    assert (task.rows_without_class, task.y.value_counts().to_dict()) == (
        15,
        {"hid": 30, "hud": 15},
    )
    assert describe_columns(task).loc["lipid", "missing"] == 6


def test_the_user_overrules(patients):
    task = load_task(patients, groups="PatientID", drop="lipid", nominal=["ward", "admitted"])
    assert task.X.dtypes.astype(str).to_dict() == dict.fromkeys(
        ["admitted", "ward", "smoker"], "category"
    )
    assert task.groups.nunique() == 30


def test_a_word_among_numbers_stops_the_reading_until_the_user_decides(patients):
    patients["lipid"] = patients["lipid"].astype(object).mask(patients.index == 1, ">300")
    with pytest.raises(
        InputError, match=r"row 2, column 'lipid': '>300' is not a number.*`numeric`"
    ):
        load_task(patients)
    assert load_task(patients, numeric="lipid").X["lipid"].iloc[1:3].fillna(-1).tolist() == [-1, 3]


def test_classes_spelt_two_ways_are_one_and_keep_their_type():
    table = pd.DataFrame({"x": [0.1] * 5, "y": ["1", "1.0", "10", "2", "NA"]})
    assert load_task(table).y.tolist() == [1, 1, 10, 2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "lipid"}, "continuous"),
        ({"target": "code"}, "identifier"),
        ({"target": "constant"}, "only one class"),
        ({"target": "outcom"}, "Did you mean outcome"),
        ({"target": "outcome", "drop": "outcome"}, "both class and dropped"),
        ({"target": "outcome", "groups": "lipid"}, "row 1, column 'lipid' is empty"),
        ({"target": "outcome", "numeric": "notes"}, "has no numbers"),
    ],
)
def test_a_wrong_choice_is_explained(patients, options, words):
    with pytest.raises(InputError, match=words):
        load_task(patients.assign(constant="x"), **options)


def test_an_input_with_too_many_values_for_one_hot_is_refused():
    table = pd.DataFrame({"code": np.arange(30_000), "y": np.arange(30_000) % 2})
    with pytest.raises(InputError, match="900,000,000 cells"):
        load_task(table, nominal="code")


def test_classes_that_differ_only_by_case_are_a_question():
    with pytest.raises(InputError, match=r"`map=\['ILL=ill'\]`"):
        load_task(CASES / "class_case.csv")


def test_classes_that_are_codes_stay_as_typed():
    assert set(load_task(CASES / "codes.csv", "label").y) == {"250.1", "250.10", "401.9"}


def test_dates_that_a_spreadsheet_saved_as_numbers_get_a_warning(tmp_path):
    (tmp_path / "t.csv").write_text("visit,y\n45301,a\n,b\n45333,b\n")
    with pytest.warns(UserWarning, match="if 'visit' holds dates"):
        load_task(tmp_path / "t.csv")
