import subprocess
import sys

import pytest

from cod_lib.algorithms import resolve_markers
from cod_lib.cli import main


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--algoritms NB wJ48", "Did you mean --algorithms"),
        ("--algorithms NB j48", "Did you mean wJ48"),
        ("--tasks openml:1 --algorithms NB nb", "at least two"),
        ("--tasks irsi", "Did you mean iris"),
        ("--tasks absent.arff", "absent.arff does not exist in the folder"),
        ("--tasks iris --detail wine", "Choose from: iris"),
        ("--tasks iris --positive yes", "Unknown positive class"),
        ("--tasks iris --timeout 5 --scheduler x", "not both"),
        ("--tasks iris --repeats 1000000", "the limit is"),
        ("--notebooks nowhere", "cod init"),
        ("--tasks iris --target species", "its own class"),
        ("--tasks iris --folds 151", "150 rows"),
        ("--tasks iris --folds 1", "at least 2"),
        ("--tasks iris --repeats 0", "at least 1"),
        ("--tasks iris --jobs 0", "all cores"),
        ("--tasks iris --seed -1", "at least 0"),
        ("--repeats many", "invalid int"),
        ("--source uci", "openml"),
    ],
)
def test_a_mistake_gets_a_short_message_and_touches_nothing(arguments, words, tmp_path, capsys):
    assert main(["run", "--out", str(tmp_path / "out"), *arguments.split()]) == 2
    message = capsys.readouterr().err
    assert words in message
    assert len(message.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_an_output_folder_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["run", "--tasks", "iris", "--out", str(tmp_path / "file")]) == 2
    assert "Cannot write" in capsys.readouterr().err


def test_unambiguous_spellings_are_accepted():
    assert resolve_markers(["wj48", "wLgsc", "wJ48"]) == ["wJ48", "wLgstc"]


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import cod_lib.cli", {"numpy", "pandas"}),
        ("from cod_lib import *; load_task('iris')", {"numba", "openml", "papermill", "plotly"}),
    ],
)
def test_heavy_packages_load_only_when_needed(code, heavy):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    )
    assert not heavy & set(loaded.decode().split())
