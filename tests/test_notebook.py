from math import inf, nan

import pytest

from cod_lib import notebook


@pytest.mark.parametrize(
    ("by_hand", "library", "mark"),
    [
        ([1, inf], [999, inf], "✗"),
        ([1, inf], [1, -inf], "✗"),
        (0.5, [0.5, 0.5, 0.5], "✗"),
        ([1, 2], [1, 2, 3], "✗"),
        ([1, 2], ["a", "b"], "✗"),
        ([0.1 + 0.2, inf, nan], [0.3, inf, nan], "✓"),
        (["a", "b"], ["a", "b"], "✓"),
    ],
)
def test_check(monkeypatch, by_hand, library, mark):
    monkeypatch.setattr(notebook, "say", (said := []).append)
    notebook.check(by_hand, library)
    assert mark in said[0]
