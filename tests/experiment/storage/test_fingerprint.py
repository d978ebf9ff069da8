import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import cod_lib
from cod_lib import make_algorithm
from cod_lib.experiment.fingerprint import fingerprint, module_version, read_source

CELL = """
from sklearn.dummy import DummyClassifier
LIMIT = 1
def helper(x, step=1):
    return x + step
class Mine(DummyClassifier):
    BIAS = 0
    def predict(self, X):
        return super().predict(X) > helper(LIMIT)
"""


def defined_in_a_cell(code):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return namespace["Mine"]()


def test_parameters_count_however_deep():
    def pipeline(**settings):
        return make_pipeline(StandardScaler(), make_algorithm("w5NN").set_params(**settings))

    assert fingerprint(pipeline()) == fingerprint(pipeline())
    assert fingerprint(pipeline()) != fingerprint(pipeline(n_neighbors=3))
    assert fingerprint(FunctionTransformer(lambda x: x + 1)) != fingerprint(
        FunctionTransformer(lambda x: x + 2)
    )


@pytest.mark.parametrize(
    "edit",
    [
        ("> helper", "< helper"),
        ("x + step", "x - step"),
        ("step=1", "step=2"),
        ("LIMIT = 1", "LIMIT = 2"),
        ("BIAS = 0", "BIAS = 1"),
    ],
)
def test_a_class_from_a_cell_counts_with_all_that_it_uses(edit):
    original = fingerprint(defined_in_a_cell(CELL))
    assert original == fingerprint(defined_in_a_cell("# moved down\n" + CELL))
    assert original != fingerprint(defined_in_a_cell(CELL.replace(*edit)))


@pytest.mark.parametrize(
    ("edited", "changes"),
    [('"""New words."""\nSTEP = (1)  # and a comment', False), ("STEP = 2", True)],
)
def test_a_users_file_counts_with_the_files_that_it_imports(tmp_path, monkeypatch, edited, changes):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_models", raising=False)
    (tmp_path / "my_models.py").write_text(CELL + "def later():\n    import my_parts")
    versions = set()
    for code in ('"""Words."""\nSTEP = 1', edited):
        (tmp_path / "my_parts.py").write_text(code)
        importlib.invalidate_caches()
        versions.add(fingerprint(importlib.import_module("my_models").Mine()))
    assert len(versions) == 1 + changes


def test_our_learners_count_with_their_kernels(monkeypatch):
    before = [module_version(f"cod_lib.learners.{name}") for name in ("c45", "bayes")]
    read = Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda p: read(p) + b"\nx = 1" * (p.stem == "_tree_splits")
    )
    after = [module_version(f"cod_lib.learners.{name}") for name in ("c45", "bayes")]
    assert (before[0] != after[0], before[1] == after[1]) == (True, True)


def test_a_frozen_model_counts_with_what_it_has_learned():
    one, other = (FrozenEstimator(GaussianNB().fit([[0], [x]], [0, 1])) for x in (1, 2))
    assert fingerprint(one) != fingerprint(other)


def test_functions_that_call_each_other_are_described_once_each():
    calls = [f"def f{n}(): return {' + '.join(f'f{k}()' for k in range(30))}" for n in range(30)]
    code = "\n".join([*calls, CELL.replace("x + step", "f0()")])  # 30! paths lead through them
    assert fingerprint(defined_in_a_cell(code)) == fingerprint(defined_in_a_cell(code))


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A package outside site-packages, with a part that cannot be parsed."""
    (tmp_path / "project" / "biglib").mkdir(parents=True)
    (tmp_path / "project/biglib/__init__.py").write_text(
        CELL + "def later():\n    import biglib.part"
    )
    (tmp_path / "project/biglib/part.py").write_text("a walk would stumble here")
    monkeypatch.syspath_prepend(tmp_path / "project")

    def install(where, **files):
        (about := tmp_path / where / "biglib-1.0.dist-info").mkdir(parents=True)
        for name, text in {"METADATA": "Name: biglib\nVersion: 1.0\n", **files}.items():
            (about / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path / where)
        return importlib.import_module("biglib").Mine()

    yield install
    del sys.modules["biglib"]


def test_a_library_under_pip_target_counts_by_its_version_and_a_file_beside_it_by_its_code(
    library, tmp_path
):
    model = library("project", RECORD="biglib/__init__.py,,\nbiglib/part.py,,\n")
    assert fingerprint(model) == fingerprint(model)
    assert module_version("biglib") == "biglib 1.0"
    versions = set()
    for code in ("STEP = 1", "STEP = 2"):
        (tmp_path / "project/beside.py").write_text(code)
        importlib.invalidate_caches()
        versions.add(module_version("beside"))
    assert len(versions) == 2


def test_an_editable_library_is_not_walked_yet_an_edit_counts(library, tmp_path):
    origin = {"url": (tmp_path / "project").as_uri(), "dir_info": {"editable": True}}
    model = library("site-packages", **{"direct_url.json": json.dumps(origin)})
    before = fingerprint(model)
    assert fingerprint(model) == before
    (tmp_path / "project/biglib/part.py").write_text("and so it would here, too")
    assert fingerprint(model) != before


KEY_OF_A_RESULT = """
from cod_lib import load_task, make_algorithm
from cod_lib.experiment.cross_validation import Settings, _plan, split_task
def key():
    iris = load_task("iris")
    splits = {iris: split_task(iris, 1, 10, 0)}
    models = {"NB": make_algorithm("NB")}
    return _plan(splits, models, Settings(repeats=1), [])[0][0].key
"""


@pytest.fixture
def package(tmp_path):
    """A copy of cod_lib, and a function that runs code on it."""
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(cod_lib.__file__).parent, tmp_path / "cod_lib", ignore=ignored)
    python = [sys.executable, "-B", "-c"]
    return copy, lambda code: subprocess.check_output(
        [*python, KEY_OF_A_RESULT + code], cwd=tmp_path, text=True
    ).split()


def test_a_change_to_the_code_that_fits_serves_no_stale_result(package):
    changed = package[1]("""
fitting = [f"experiment/fitting/{name}" for name in ("job", "collectors", "splits", "group_folds")]
models = [f"experiment/models/{name}" for name in ("input_attempts", "preprocessing")]
for file in ["cli/batch", "core/folds", *fitting, *models]:
    before = key()
    with open(f"cod_lib/{file}.py", "a") as source:
        source.write("CHANGED = 1")
    print(key() != before)
""")
    assert changed == ["False", *["True"] * 7]


def test_moving_our_own_files_makes_nobody_fit_again(package):
    folder, run = package
    before = run("print(key())")
    for old, new in [("learners._inputs", "learners._zebra"), ("core.errors", "core.mistakes")]:
        (folder / f"{old.replace('.', '/')}.py").rename(folder / f"{new.replace('.', '/')}.py")
        for file in folder.rglob("*.py"):
            file.write_text(file.read_text().replace(f"cod_lib.{old}", f"cod_lib.{new}"))
    names = folder / "core/__init__.pyi"
    names.write_text(names.read_text().replace("from .errors ", "from .mistakes "))
    assert run("print(key())") == before


@pytest.mark.parametrize("package", ["cod_lib.learners", "mine"])
def test_taking_a_name_from_elsewhere_is_a_change(package):
    lines = ["from math import exp", "from numpy import exp", "from numpy import log as exp"]
    assert len({read_source(f"{line}; exp(1)".encode(), package)[0] for line in lines}) == 3


def test_a_cached_property_counts_by_its_code():
    cell = CELL + "    @cached_property\n    def start(self):\n        return 1\n"
    cell = "from functools import cached_property" + cell
    original = fingerprint(defined_in_a_cell(cell))
    assert original == fingerprint(defined_in_a_cell(cell))
    assert original != fingerprint(defined_in_a_cell(cell.replace("return 1", "return 2")))


def test_a_closure_counts_with_those_of_its_variables_that_are_set():
    def scaler(factors=None):
        if factors is not None:
            scale = np.array(factors)
        return FunctionTransformer(lambda x: x if factors is None else x * scale)

    assert fingerprint(scaler()) == fingerprint(scaler())
    assert len({fingerprint(scaler(factors)) for factors in (None, [1, 2], [1, 3])}) == 3
