"""ARFF as Weka reads it."""

import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote_plus

import pytest

from cod_lib import InputError, load_task
from cod_lib.reading.formats import as_table
from tests.builders import CASES

WEKA, EXAMPLES = Path("/usr/share/java/weka.jar"), Path("/usr/share/doc/weka/examples")

# A declaration of x, rows of data, and the values of x.
AWKWARD = [
    ("{?,a,b}", "?,a\n'?',b\na,a", [None, "?", "a"]),
    ("numeric", "1,,a\n ,2 , b,", [1, 2]),
    ("REAL [0,5]", "1e3,a % a comment\nNaN,b%another\n'2',a", [1000, None, 2]),
    ("{p q}", "p a\nq\tb", ["p", "q"]),
    ("{'a b',' c',\"100%\"}", "' c',a\n'100%',b", [" c", "100%"]),
    ("string", r"""'a\'b\n\\ \% \101',a""" + '\n"x,{y}",b', ["a'b\n\\ % A", "x,{y}"]),
    ("numeric", "{0 3},{2}\n{1 b}\n{}\n{0 ?,1 b}", [3, 0, 0, None]),
]


def write(path, declaration, rows):
    path.write_text(
        f"@RELATION r\n@attribute x {declaration}\n@attribute c{{a,b}}\n@DATA\n{rows}\n"
    )
    return path


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().ravel().tolist()


@pytest.mark.filterwarnings("ignore:.*weights")
@pytest.mark.parametrize(("declaration", "rows", "expected"), AWKWARD)
def test_awkward_but_lawful_files(tmp_path, declaration, rows, expected):
    assert values(as_table(write(tmp_path / "a.arff", declaration, rows)).frame["x"]) == expected


@pytest.mark.skipif(
    not (EXAMPLES.exists() and shutil.which("javac")), reason="needs weka and a JDK"
)
@pytest.mark.filterwarnings("ignore:.*weights")
def test_weka_itself_reads_the_same_from_those_and_from_all_its_examples(tmp_path):
    files = [write(tmp_path / f"{n}.arff", *case[:2]) for n, case in enumerate(AWKWARD)]
    files += sorted(EXAMPLES.glob("*.arff"))
    assert len(files) > len(AWKWARD) + 20
    dump = ["java", "-cp", WEKA, Path(__file__).with_name("ArffDump.java"), *files]
    for file, line in zip(
        files, subprocess.check_output(dump, text=True).splitlines(), strict=True
    ):
        wekas = [
            None if word == "?" else unquote_plus(word[1:]) if word[0] == "'" else float(word)
            for word in line.split()
        ]
        frame = as_table(file).frame
        agrees = [*frame, *values(frame)] == wekas  # outside the assert, which would list them all
        assert agrees, file.name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("attr_comment", {"x": [1, 2]}),
        ("tab_separated", {"x": [1, 2]}),
        ("name_escape_integer", {"it's x": [1.5, 2.5]}),
    ],
)
def test_as_tasks(name, expected):
    task = load_task(CASES / f"{name}.arff")
    assert (task.X.to_dict("list"), task.y.tolist()) == (expected, ["a", "b"])


def test_weights_are_passed_over_and_that_is_said():
    with pytest.warns(UserWarning, match="weights.*passed over"):
        assert load_task(CASES / "weights.arff").X["x"].tolist() == [1, 2]


def test_a_date_is_not_learned_from_whatever_its_format():
    with pytest.raises(InputError, match=r"no input to learn from: d \(date\)"):
        load_task(CASES / "date_compact.arff")


@pytest.mark.parametrize(
    ("declaration", "rows", "words"),
    [
        ("numeric", "1,a,3", "3 values for 2 attributes.*line 5"),
        ("numeric", "1,A", "A is not among the declared"),
        ("string", "'open,a", "line 5"),
        ("numeric", "{5 1}", "sparse row"),
        ("numeric", "{0 1", "sparse row"),
        ("relational", "'1',a", "x must be numeric.*line 2"),
    ],
)
def test_a_fault_is_named(tmp_path, declaration, rows, words):
    with pytest.raises(InputError, match=words):
        as_table(write(tmp_path / "a.arff", declaration, rows))
