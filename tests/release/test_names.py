"""The names, flags and parameters of every release still mean what they did."""

import inspect
import json
import pickle
import pkgutil

import pytest

from cod_lib import InputError, load_task, make_algorithm, notebook
from cod_lib._released import MOVED
from cod_lib.cli import main
from cod_lib.cli.arguments import make_parser
from cod_lib.cli.notebook_files import declared_parameters, packaged_notebooks
from tests.builders import DATA
from tests.release.results import returned_objects

FIRST, SECOND = (json.loads((DATA / f"release_{n}/public.json").read_text()) for n in (1, 2))


def of_every_release(part):
    return [
        pytest.param(name, pinned, id=f"{number}-{name}")
        for number, release in enumerate([FIRST, SECOND], 1)
        for name, pinned in release[part].items()
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "released"), of_every_release("names"))
def test_a_name_is_there_and_takes_the_calls_that_it_took(name, released):
    found = pkgutil.resolve_name(name)
    if released is None:
        return
    words, signature = [w for w in released.split() if "**" not in w], inspect.signature(found)
    positional = [word.rstrip("=") for word in words if not word.startswith("*")]
    assert list(signature.parameters)[: len(positional)] == positional
    for given in (words, [word for word in words if not word.endswith("=")]):
        signature.bind(**{word.strip("*="): None for word in given})


def test_a_returned_object_has_all_that_it_had(tmp_path, in_process):
    objects = returned_objects(tmp_path)
    for name, released in [*SECOND["attributes"].items(), ("Comparison", FIRST["comparison"])]:
        assert set(released.split()) - set(dir(objects[name])) == set(), name


def test_a_notebook_can_need_all_that_it_could():
    assert set(SECOND["needs"]) <= set(notebook.NEEDS)


@pytest.mark.parametrize(("command", "flags"), of_every_release("flags"))
def test_every_flag_and_every_abbreviation_means_what_it_did(command, flags):
    flags, parser = flags.split(), make_parser()
    required = {"run": [], "next": [], "diff": ["file", "--old", "a", "--new", "b"]}

    def outcome(typed):
        try:
            return vars(parser.parse_args([command, *required.get(command, ["file"]), typed, "1"]))
        except InputError as error:
            return str(error)

    for flag in set(flags) - {"--help"}:
        assert f"Unknown argument '{flag}'" not in str(outcome(flag))
        for typed in (flag[:end] for end in range(3, len(flag))):
            if sum(other.startswith(typed) for other in flags) == 1:
                assert outcome(typed) == outcome(flag)


@pytest.mark.parametrize(("name", "released"), of_every_release("notebook_parameters"))
def test_a_notebook_has_the_parameters_that_it_had(name, released):
    assert set(released.split()) <= declared_parameters(packaged_notebooks() / name)


def test_the_json_of_cod_diff_has_only_gained_keys(capsys):
    def key_paths(value, above=()):
        if isinstance(value, list):
            return {path for item in value for path in key_paths(item, (*above, "[]"))}
        if isinstance(value, dict):
            return {path for key, item in value.items() for path in key_paths(item, (*above, key))}
        return {(*above, type(value).__name__)}

    reading = "--truth truth --id id --by site --probabilities"
    asking = "--old old --new new --noise again --fail-above broken=0.01 --json"
    assert main(["diff", str(DATA / "release_2/update.csv"), *f"{reading} {asking}".split()]) == 3
    released = json.loads((DATA / "release_2/diff.json").read_text())
    # One retraining gives no interval, so its ends are there but null.
    for ends in released["noise"].values():
        ends.update(low=None, high=None)
    assert key_paths(released) <= key_paths(json.loads(capsys.readouterr().out))


@pytest.mark.parametrize("old", MOVED)
def test_an_old_path_gives_the_very_same_objects_by_any_form_of_import(old):
    everything = {}
    exec(f"from cod_lib.{old} import *", everything)
    for home, names in MOVED[old].items():
        for name in names.split():
            present = pkgutil.resolve_name(f"cod_lib.{home}:{name.rpartition('=')[2]}")
            assert everything[name.partition("=")[0]] is present
    with pytest.raises(ImportError):
        exec(f"from cod_lib.{old} import never_released", {})


def test_a_model_that_was_pickled_with_a_release_finds_its_function():
    pickled = pickle.dumps(make_algorithm("RF"), protocol=0)
    released = pickled.replace(b"experiment.models.preprocessing", b"models.preparing")
    assert released != pickled
    iris = load_task("iris")
    assert pickle.loads(released).fit(iris.X, iris.y).score(iris.X, iris.y) == 1
