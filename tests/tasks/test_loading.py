import gzip

import pandas as pd
import pytest

from cod_lib import InputError, load_task, paper
from cod_lib.tasks import describe_tasks, load_tasks

ARFF = """% a comment
@relation 'a test'
@attribute 'body weight' integer
@attribute colour {red,'sky blue',NA}
@attribute kind {no,None,unused}
@data
1.5,'sky blue',no
?,NA,None
3,?,no
"""


def write(tmp_path, text, name="mine.arff"):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return path


def test_the_bundle_has_the_sizes_of_table_1():
    columns = ["real_inputs", "enum_inputs", "patterns"]
    expected = paper.printed_tasks()[columns]
    expected.loc["zoo", "patterns"] = 101
    pd.testing.assert_frame_equal(describe_tasks(load_tasks())[columns], expected)


@pytest.mark.parametrize("name", ["mine.arff", "mine.ARFF.gz"])
def test_an_arff_file_keeps_its_types_and_its_words(tmp_path, name):
    task = load_task(write(tmp_path, ARFF, name))
    assert task.name == "mine"
    assert task.X["body weight"].fillna(-1).tolist() == [1.5, -1, 3]
    assert task.X["colour"].cat.codes.tolist() == [1, 2, -1]
    assert task.y.tolist() == ["no", "None", "no"]
    assert list(task.y.cat.categories) == ["no", "None"]


def test_what_sparse_arff_leaves_out_is_zero_or_the_first_value(tmp_path):
    sparse = ARFF.split("@data")[0] + "@data\n{0 2, 2 None}\n{1 NA}\n"
    task = load_task(write(tmp_path, sparse))
    assert task.X.to_numpy().tolist() == [[2, "red"], [0, "NA"]]
    assert task.y.tolist() == ["None", "no"]


def test_the_checksum_sees_values_types_and_classes(tmp_path):
    edits = [("", ""), ("1.5", "1.6"), ("3,?,no", "3,?,None"), ("red,", "red,green,")]
    checksums = {load_task(write(tmp_path, ARFF.replace(*edit))).checksum() for edit in edits}
    assert len(checksums) == len(edits)


@pytest.mark.parametrize(
    ("edit", "target", "words"),
    [
        (("", ""), "kinds", "Did you mean kind"),
        (("3,?", "3,100%"), None, "100%.*line 9"),
        (("3,?,no", "3,?"), None, "line 9"),
        (("NA,None", "NA,no"), None, "only one class"),
        (("1.5,", "inf,"), None, "infinite"),
        ((ARFF.split("@data")[1], "\n"), None, "no rows"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, edit, target, words):
    with pytest.raises(InputError, match=words):
        load_task(write(tmp_path, ARFF.replace(*edit)), target)


def test_names_are_forgiven_their_case_and_counted_once():
    assert [task.name for task in load_tasks("['IRIS', wine, iris]")] == ["iris", "wine"]
    with pytest.raises(InputError, match="Did you mean iris"):
        load_task("irsi")


def test_two_tasks_cannot_share_a_name(tmp_path):
    with pytest.raises(InputError, match="Two different tasks"):
        load_tasks(["iris", write(tmp_path, ARFF, "iris.arff")])


def test_a_nearly_right_name_is_no_missing_file():
    assert load_task("iris ").name == "iris"
    with pytest.raises(InputError, match="Did you mean breastw"):
        load_task("breast-w")
