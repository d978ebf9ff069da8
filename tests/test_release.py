"""What was released keeps working: its names, flags, notebooks and stored results."""

import inspect
import json
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, compare_predictions, measures
from cod_lib.cli.arguments import make_parser
from cod_lib.cli.steps import declared_parameters, packaged_notebooks
from cod_lib.run import Run

STORED = Path(__file__).parent / "data" / "format_1"
RELEASE = STORED.with_name("release_1")
PUBLIC = json.loads((RELEASE / "public.json").read_text())


@pytest.mark.parametrize("name", PUBLIC["names"])
def test_a_name_is_there_and_takes_the_calls_that_it_took(name):
    found = pkgutil.resolve_name(name)
    if (released := PUBLIC["names"][name]) is None:
        return
    words, signature = [w for w in released.split() if "**" not in w], inspect.signature(found)
    positional = [word.rstrip("=") for word in words if not word.startswith("*")]
    assert list(signature.parameters)[: len(positional)] == positional
    for given in (words, [word for word in words if not word.endswith("=")]):
        signature.bind(**{word.strip("*="): None for word in given})


def test_a_comparison_has_all_that_it_had():
    comparison = compare_predictions(pd.DataFrame({"a": [0, 1], "b": [0, 0]}), [0, 1])
    assert set(PUBLIC["comparison"].split()) <= set(dir(comparison))


@pytest.mark.parametrize("command", PUBLIC["flags"])
def test_every_flag_and_every_abbreviation_means_what_it_did(command):
    flags = PUBLIC["flags"][command].split()

    def outcome(typed):
        positional = [] if command in ("run", "next") else ["file"]
        try:
            return vars(make_parser().parse_args([command, *positional, typed, "1"]))
        except InputError as error:
            return str(error)

    for flag in set(flags) - {"--help"}:
        assert f"Unknown argument '{flag}'" not in str(outcome(flag))
        for typed in (flag[:end] for end in range(3, len(flag))):
            if sum(other.startswith(typed) for other in flags) == 1:
                assert outcome(typed) == outcome(flag)


@pytest.mark.parametrize("notebook", PUBLIC["notebook_parameters"])
def test_a_notebook_has_the_parameters_that_it_had(notebook):
    released = set(PUBLIC["notebook_parameters"][notebook].split())
    assert released <= declared_parameters(packaged_notebooks() / notebook)


def test_the_eleven_released_notebooks_run_unchanged(command, tmp_path):
    tasks = ["--tasks", "iris", "lymph", "sthear", "wine", "zoo", "--repeats", "1"]
    models = ["--algorithms", "NB", "NBi", "DTg", "wJ48", "w1NN", "sklearn.dummy.DummyClassifier"]
    flags = ["--notebooks", RELEASE / "notebooks", "--out", tmp_path]
    done = command("cod", "run", *tasks, *models, *flags)
    assert done.returncode == 0, done.stderr
    assert len(list((tmp_path / "notebooks").iterdir())) == 11
    made = {path.stem for path in (tmp_path / "tables").iterdir()}
    assert {"cod_matrix", "pairs", "cod_intervals", "t_tests", "newcomers", "regret_all"} < made


def test_format_1_opens_whole(tmp_path):
    run = Run(shutil.copytree(STORED, tmp_path / "run"))
    (task,) = run.tasks()
    assert task.checksum() == run.record["tasks"]["sthear"]["checksum"]
    held_out = run.held_out()
    np.testing.assert_allclose(measures.overall_cod(held_out), run.read_table("cod_matrix"))
    np.testing.assert_allclose(measures.error_rates(held_out), run.read_table("error_rates"))
    assert held_out["sthear"].scores("NB", 1).sum(axis=1) == pytest.approx(1)
    assert run.stored("sthear", "training_accuracy")["wJ48"].shape == (3,)


@pytest.mark.parametrize("name", ["numbers", "threshold"])
def test_format_2_opens_whole(name, tmp_path):
    run = Run(shutil.copytree(STORED.with_name("format_2") / name, tmp_path / "run"))
    (task,), held_out = run.tasks(), run.held_out()
    assert (task.is_forward, len(held_out["data"].truth)) == {
        "numbers": (True, 30),
        "threshold": (False, 40),
    }[name]
    np.testing.assert_allclose(measures.overall_cod(held_out), run.read_table("cod_matrix"))
    np.testing.assert_allclose(measures.error_rates(held_out), run.read_table("error_rates"))
