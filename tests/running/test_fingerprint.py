import importlib
import sys

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from cod_lib import make_algorithm
from cod_lib.running.fingerprint import fingerprint, module_version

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
    from pathlib import Path

    before = [module_version(f"cod_lib.learners.{name}") for name in ("c45", "bayes")]
    read = Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda p: read(p) + b"\nx = 1" * (p.stem == "_tree_splits")
    )
    after = [module_version(f"cod_lib.learners.{name}") for name in ("c45", "bayes")]
    assert (before[0] != after[0], before[1] == after[1]) == (True, True)
