import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cod_lib.learners
from cod_lib import make_algorithm
from cod_lib.running.fingerprint import _learner_version, fingerprint


def test_parameters_count_however_deep():
    def pipeline(**settings):
        return make_pipeline(StandardScaler(), make_algorithm("w5NN").set_params(**settings))

    assert fingerprint(pipeline()) == fingerprint(pipeline())
    assert fingerprint(pipeline()) != fingerprint(pipeline(n_neighbors=3))


@pytest.mark.parametrize(
    ("edited", "changes"),
    [('"""New words."""\nSTEP = (1)  # and a comment', False), ("STEP = 2", True)],
)
def test_a_learners_code_counts_with_what_it_imports(tmp_path, monkeypatch, edited, changes):
    monkeypatch.setattr(cod_lib.learners, "__path__", [str(tmp_path)])
    (tmp_path / "mine.py").write_text("from cod_lib.learners._part import STEP")
    versions = set()
    for code in ('"""Words."""\nSTEP = 1', edited):
        (tmp_path / "_part.py").write_text(code)
        _learner_version.cache_clear()
        versions.add(_learner_version("cod_lib.learners.mine"))
    assert len(versions) == 1 + changes
